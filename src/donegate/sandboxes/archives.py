"""Changes as a tar archive, and the bash that makes a fresh copy of the baseline take them."""

import io
import os
import stat
import tarfile
from collections.abc import Mapping
from dataclasses import replace
from shlex import quote

from donegate.sandboxes.copies import file_times, is_locked
from donegate.work.changes import Changes, File, parents

# `enter FOLDER` makes sure that files can be written there. `make_way FOLDER` also removes a file or link in its place.
# `lock MODE FOLDER` is put off until the end, where inner folders come first. Only a locked folder costs a process.
_FUNCTIONS = """\
locks=()
lock() { locks+=("$1" "$2"); }
unlock() {
  lacks=
  [ -d "$1" ] && [ ! -L "$1" ] || return 0
  [ -r "$1" ] || lacks+=r; [ -w "$1" ] || lacks+=w; [ -x "$1" ] || lacks+=x
  [ -z "$lacks" ] || chmod "u+$lacks" "$1"
}
enter() { unlock "$1"; [ -z "$lacks" ] || lock "u-$lacks" "$1"; }
make_way() { if [ -L "$1" ] || { [ -e "$1" ] && [ ! -d "$1" ]; }; then rm -f "$1"; else unlock "$1"; fi; }
"""
# A second try is for folders that hold read-only folders. By then the links are gone, which chmod would follow.
_REMOVE = """xargs -0 sh -c 'rm -rf "$@" 2>/dev/null || { chmod -R u+rwx "$@" 2>/dev/null; rm -rf "$@"; }' sh"""
_LOCK = 'for ((i = ${#locks[@]}; i > 0; i -= 2)); do chmod "${locks[i - 2]}" "${locks[i - 1]}" || exit; done'


def unpacking(changes: Changes) -> tuple[str, bytes]:
    """A command for the workspace, and its input."""
    # A file without its data is the baseline's own, so it is there already.
    wanted = {path: one.after for path, one in changes.paths.items() if not one.after or one.after.has_data}
    folders = {path: file for path, file in wanted.items() if file and file.is_folder}
    replaced = wanted.keys() - folders.keys()
    topmost = sorted(path for path in replaced if replaced.isdisjoint(parents(path)))
    on_the_way = {above for path in (*topmost, *folders) for above in parents(path)}

    lines = [_FUNCTIONS, "enter ."]
    for path in sorted(on_the_way.union(folders)):
        place = quote(f"./{path}")
        lines.append(f"make_way {place}" if path in folders else f"enter {place}")
        if path in folders and is_locked(mode := folders[path].mode):
            lines.append(f"lock {stat.S_IMODE(mode):05o} {place}")
    # The names travel as input, since bash reads its script a byte at a time.
    names = b"".join(os.fsencode(f"./{path}\0") for path in topmost)
    if names:
        lines.append(f"head -c {len(names)} | {_REMOVE} || exit")
    lines += ["tar -xpof - || exit", _LOCK]

    files = {path: file for path, file in wanted.items() if file}
    files |= {path: replace(folder, mode=folder.mode | 0o700) for path, folder in folders.items()}
    return "\n".join(lines), _packed(files, names)


def archive(changes: Changes) -> bytes:
    return _packed({path: change.after for path, change in changes.paths.items() if change.after})


def _packed(files: Mapping[str, File], preamble: bytes = b"") -> bytes:
    times = file_times(files)
    buffer = io.BytesIO()
    buffer.write(preamble)
    with tarfile.open(fileobj=buffer, mode="w|") as tar:
        for path, file in sorted(files.items()):
            member = tarfile.TarInfo(path)
            member.mode, member.mtime = file.mode & (0o7777 if file.is_folder else 0o777), times[path]
            if file.is_link:
                member.type, member.linkname = tarfile.SYMTYPE, file.data.decode(errors="surrogateescape")
            elif file.is_folder:
                member.type = tarfile.DIRTYPE
            else:
                member.size = len(file.data)
            tar.addfile(member, io.BytesIO(file.data))
    return buffer.getvalue()
