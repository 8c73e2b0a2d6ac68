import os
import stat

import pytest

from donegate.sandboxes.copies import FEW_FILES, copy, copy_if_small, write_if_plain
from donegate.work.changes import FOLDER, Change, Changes, File

NEW = File(b"new")


def changes(paths):
    return Changes({path: Change(None, file) for path, file in paths.items()})


def listing(folder):
    statuses = {path.relative_to(folder): path.lstat() for path in folder.rglob("*")}
    return {path: (status.st_mode, status.st_size, status.st_mtime_ns) for path, status in statuses.items()}


@pytest.mark.anyio
@pytest.mark.parametrize("more", [0, FEW_FILES])
async def test_a_copy_keeps_modes_and_times(write, tmp_path, more):
    source = write({"bin/run": "x", "locked/a": "y", **{f"n{n}": "" for n in range(more)}}, "source")
    (source / "bin/run").chmod(0o750)
    (source / "locked").chmod(0o555)
    os.utime(source / "bin/run", (5, 5))
    assert copy_if_small(source, tmp_path / "small") == (more == 0)
    await copy(source, tmp_path / "copy")
    assert listing(tmp_path / "copy") == listing(source)


def test_an_upper_folder_gets_the_baselines_folders_on_the_way(write, tmp_path):
    baseline, upper = write({"src/deep/a": "old"}, "baseline"), tmp_path / "upper"
    (baseline / "src").chmod(0o750)
    upper.mkdir()
    assert write_if_plain(changes({"src/deep/a": NEW, "empty": FOLDER, "other/b": NEW}), baseline, upper) is None
    assert sorted(map(str, listing(upper))) == ["empty", "other", "other/b", "src", "src/deep", "src/deep/a"]
    assert (upper / "src/deep/a").read_text() == "new"
    assert stat.S_IMODE((upper / "src").stat().st_mode) == 0o750


@pytest.mark.parametrize(
    "paths",
    [
        {"link/a": NEW},
        {"made": File(b"..", stat.S_IFLNK | 0o777), "made/a": NEW},
        {"made": NEW, "made/a": NEW},
        {"src": NEW},
        {"src/a/b": NEW},
        {"src/a": None},
    ],
)
def test_links_deletions_and_changes_of_kind_are_left_to_the_sandbox(write, tmp_path, paths):
    workspace = write({"src/a": "old"}, "workspace")
    (workspace / "link").symlink_to(tmp_path)
    before = listing(tmp_path)
    assert write_if_plain(changes(paths), workspace, workspace) == changes(paths)
    assert listing(tmp_path) == before


def test_a_file_that_replaces_a_link_is_not_written_through_it(write):
    outside, workspace = write({"secret": "kept"}) / "secret", write({"a": ""}, "workspace")
    (workspace / "link").symlink_to(outside)
    assert write_if_plain(changes({"link": NEW}), workspace, workspace) is None
    assert (outside.read_text(), (workspace / "link").read_text()) == ("kept", "new")
