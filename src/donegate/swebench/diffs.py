"""Reading the diffs in a dataset row."""

import re

_SECTION = re.compile(r"^(?=diff --git )", re.MULTILINE)
_NAMED = re.compile(r"^(?:--- (.+)\n\+\+\+ (.+)|(?:rename|copy) from (.+)\n\w+ to (.+))$", re.MULTILINE)
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")
_CONTROLS = bytes.maketrans(b"abfnrtv", b"\a\b\f\n\r\t\v")


def changed_paths(diff: str) -> list[str]:
    """Every path that the diff adds, edits, renames or deletes."""
    return list(dict.fromkeys(path for pair in _pairs(diff) for path in pair if path))


def resulting_paths(diff: str) -> list[str]:
    """Those that exist once it is applied."""
    return list(dict.fromkeys(new for _, new in _pairs(diff) if new))


def applicable(diff: str) -> str:
    """The diff without entries that only say "Binary files differ", for which git would refuse all of it."""
    kept = "".join(part for part in _SECTION.split(diff) if not re.search(r"\nBinary files .* differ\n?", part))
    return kept.removesuffix("\n") + "\n" if kept.strip() else ""


def _pairs(diff: str) -> list[tuple[str, str]]:
    pairs = []
    for section in _SECTION.split(diff):
        is_git = section.startswith("diff --git ")
        header = section.partition("\n@@ ")[0] if is_git else section
        named = _NAMED.findall(header)
        for old, new, moved_from, moved_to in named:
            pairs.append((_path(old), _path(new)) if old else (_unquoted(moved_from), _unquoted(moved_to)))
        if is_git and not named:  # empty, binary or only a new mode: the first line has the name twice
            twice = header.partition("\n")[0].removeprefix("diff --git ").removesuffix("\r")
            path = _path(twice[: len(twice) // 2])
            pairs.append((path, "" if "\ndeleted file mode" in header else path))
    return pairs


def _path(name: str) -> str:
    name = _unquoted(name.partition("\t")[0])
    return "" if name == "/dev/null" else name.partition("/")[2]


def _unquoted(name: str) -> str:
    name = name.removesuffix("\r")
    if not name.startswith('"'):
        return name
    raw = _ESCAPE.sub(_unescaped, name[1:-1].encode(errors="replace"))
    return raw.decode(errors="surrogateescape")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8)]) if escape[1] else escape[2].translate(_CONTROLS)
