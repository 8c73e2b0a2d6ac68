import os
import random
import stat
import subprocess

from donegate.work.changes import Change, Changes, File
from donegate.work.patch import as_patch

NAMES = ["a.txt", "dir/with space.txt", 'quo"te\\.txt', "näme", "new\nline", "-dash", "tab\tbed"]
LINES = [b"a\n", b"b\n", b"\n", b"c\r\n", b"-- x\n", b"\\ y\n", b"\x0c\n", "é\u2028\n".encode(), b"no end"]


def some_file(rng, like=None):
    if (kind := rng.random()) < 0.15:
        return None
    if kind < 0.25:
        return File(rng.choice([b"here", b"../there"]), stat.S_IFLNK | 0o777)
    lines = like.data.splitlines(keepends=True) if like else rng.choices(LINES, k=rng.choice([0, 2, 40]))
    for _ in range(rng.randrange(4)):
        start = rng.randint(0, len(lines))
        lines[start : start + rng.randrange(3)] = rng.choices(LINES, k=rng.randrange(3))
    data = rng.randbytes(200) if kind < 0.35 else b"".join(lines)
    return File(data, stat.S_IFREG | rng.choice([0o644, 0o644, 0o755]))


def put(path, file):
    path.parent.mkdir(parents=True, exist_ok=True)
    if file and file.is_link:
        path.symlink_to(file.data.decode())
    elif file:
        path.write_bytes(file.data)
        path.chmod(file.mode)


def get(path):
    if path.is_symlink():
        return File(bytes(path.readlink()), stat.S_IFLNK | 0o777)
    mode = 0o755 if os.access(path, os.X_OK) else 0o644
    return File(path.read_bytes(), stat.S_IFREG | mode) if path.exists() else None


def test_git_applies_every_patch_to_the_same_result(tmp_path):
    rng, paths = random.Random(1), {}
    for number in range(600):
        before = some_file(rng)
        paths[name := f"{number}/{rng.choice(NAMES)}"] = Change(before, some_file(rng, before))
        put(tmp_path / name, before)
    patch = as_patch(Changes(paths)).encode()
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=tmp_path, check=True)
    assert {name: get(tmp_path / name) for name in paths} == {name: c.after for name, c in paths.items()}


def test_lines_that_would_take_hours_to_match_are_replaced_whole(tmp_path):
    old, new = (File(b"".join(b"%d\n%b\n" % (n % 110, word) for n in range(5000))) for word in (b"old", b"new"))
    put(tmp_path / "a", old)
    patch = as_patch(Changes({"a": Change(old, new)})).encode()
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True)
    assert get(tmp_path / "a").data == new.data
