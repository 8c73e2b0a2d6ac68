"""The search for changes from the host, by a user whom modes apply to."""

import os
import stat
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from donegate.sandboxes.compare import compare
from donegate.work.changes import File
from tests.support import require

NOBODY = 65534


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # only its owner can enter pytest's
        yield Path(name)


@contextmanager
def not_root(folder, but=()):
    if os.geteuid() != 0:
        yield
        return
    for path in {folder, *folder.rglob("*")} - {folder / name for name in but}:
        os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


def make(folder, script):
    subprocess.run(["sh", "-ec", f"umask 022; mkdir old new; {script}"], cwd=folder, check=True)


@pytest.mark.parametrize("overlay", [False, True])
def test_locked_files_are_read_and_stay_locked_and_links_are_not_followed(folder, overlay):
    work = "mkdir -p a/b; echo key >a/b/key; ln -s ../../outside a/link; chmod 0 a/b/key a/b; chmod 400 a"
    make(folder, f"touch outside; chmod 0 outside; cd new; {work}")
    with not_root(folder):
        outside = (folder / "outside").stat()
        first, second = (compare(folder / "old", folder / "new", overlay=overlay) for _ in range(2))
    assert {path: change.after for path, change in first.paths.items()} == {
        "a": File(mode=stat.S_IFDIR | 0o400),
        "a/b": File(mode=stat.S_IFDIR),
        "a/b/key": File(b"key\n", stat.S_IFREG),
        "a/link": File(b"../../outside", stat.S_IFLNK | 0o777),
    }
    assert second == first
    assert (folder / "outside").stat().st_ctime_ns == outside.st_ctime_ns


def test_what_another_user_has_locked_is_left_out_and_not_deleted(folder):
    require(os.geteuid() == 0, "only root can make another user's files")
    make(folder, "mkdir old/in new/in; echo a | tee old/in/a old/b new/in/a >new/b; chmod 0 new/in new/b")
    with not_root(folder, but=["new/in", "new/b"]):
        changes = compare(folder / "old", folder / "new")
    assert (changes.paths, list(changes.left_out)) == ({}, ["b", "in"])
