import os
import signal
import stat
import subprocess
import sys

import pytest

from donegate.errors import DonegateError
from donegate.judge.copies import contents, copy_of, lacks_environment
from donegate.work.changes import File

LIST = "find . -name .git -prune -o -mindepth 1 -print | cut -c3- | LC_ALL=C sort | xargs"


def link(target):
    return File(str(target).encode(), stat.S_IFLNK | 0o777)


def test_it_holds_the_checkout_as_it_is_on_disk(user):
    user.commit({"edited": "1", "deleted": "", ".gitignore": ".env\ndist\n__pycache__\n*.pyc\n.pytest_cache"})
    user.write({"edited": "2", "new": "3", ".env": "4", "dist/a.js": "5"})
    user.write({"__pycache__/a.pyc": "", "gone.pyc": "", ".pytest_cache/v": "", "node_modules/.cache/a": ""})
    user.run("rm deleted; mkdir empty; mkfifo pipe; git init -q other; touch other/a; git worktree add -q dist/tree")
    with user.copy() as copy:
        assert user.run(LIST, copy) == ".env .gitignore dist dist/a.js edited empty new"
        assert copy.left_out == ("other",)
    assert user.in_copy('cat edited new .env dist/a.js; basename "$PWD"') == "2345shop"


def test_files_are_laid_over_it(user):
    user.write({"a/b/gone": "", "kept/gone": "", "kept/x": "", "was_file": "", "was_folder/x": "", "run": ""})
    user.write({"a/b/__pycache__/gone.pyc": ""})
    files = {"a/b/gone": None, "kept/gone": None, "never/there": None, "was_file/x": "", "was_folder": "2"}
    files |= {"run": File(b"echo 1", stat.S_IFREG | 0o755), "link": link("was_folder")}
    as_it_is = user.in_copy(LIST)
    assert user.in_copy(LIST, files) == "kept kept/x link run was_file was_file/x was_folder"
    assert user.in_copy("./run; cat link", files) == "1\n2"
    assert user.in_copy(LIST) == as_it_is


def test_no_link_leads_a_write_to_the_users_files(user):
    user.write({"real/a": "user's", "../outside/a": "user's"})
    user.run('ln -s "$PWD/real" absolute; ln -s shop ../alias; ln -s ../alias/real around')
    user.run("ln -s ../outside folder; ln -s ../outside/a file; ln -s ../outside/a untouched")
    files = {"folder/a": "1", "file": "2", "laid": link(user.top / "real")}
    command = "for to in absolute around laid; do printf + >>$to/a; done; cat folder/a file real/a untouched"
    assert user.in_copy(command, files) == "12user's+++user's"


def test_what_a_check_left_does_not_reach_the_next(user):
    user.commit({"same_size": "1", "deleted": "2", "folder/a": "3", "mode": "", ".gitignore": "out"})
    look = f"{LIST}; cat same_size deleted folder/a; test ! -x mode; git tag; git status -s"
    first = user.in_copy(look)
    user.in_copy(
        "cp -p same_size out; printf 9 >same_size; touch -r out same_size; rm -r deleted folder; chmod +x mode\n"
        'mkdir -p left/in; chmod 0 left; git tag left; git add -u; ln -s "$(cat .git/objects/info/alternates)" folder'
    )
    assert user.in_copy(look) == first


def test_only_what_differs_is_written_and_each_version_has_a_later_second(user):
    user.write({"same": "", "changes": "1"})
    times = []
    for files in ({}, {"changes": "2"}, {}):
        with user.copy(files) as copy:
            times.append(((copy.top / "same").stat().st_ctime_ns, int((copy.top / "changes").stat().st_mtime)))
    assert times[0][0] == times[1][0] == times[2][0]
    assert times[0][1] < times[1][1] < times[2][1]
    user.write({"same": "edited"})
    assert user.in_copy("cat same") == "edited"


def test_large_ignored_data_is_left_out_and_named(user, monkeypatch):
    monkeypatch.setattr(contents, "MOST_IGNORED", 100_000)
    user.write({".gitignore": "data\nmany\n.env", "data/a": "x" * 200_000, ".env": "", "source": "x" * 200_000})
    user.write({f"many/{number}": "" for number in range(20)})
    with user.copy() as copy:
        assert user.run(LIST, copy) == ".env .gitignore source"
        assert sorted(copy.left_out) == ["data", "many"]


def test_paths_into_the_checkout_are_moved_in_files_and_variables(user):
    user.write({"paths": f"{user.top}/a -I{user.top} {user.top}-old /x{user.top}"})
    (user.home / "alias").symlink_to(user.top)
    user.env["PLACES"] = f"/usr:{user.top}/a:{user.home}/alias/b"
    with user.copy() as copy:
        assert (copy.top / "paths").read_text() == f"{copy.top}/a -I{copy.top} {user.top}-old /x{user.top}"
        assert copy.env["PLACES"] == f"/usr:{copy.top}/a:{copy.top}/b"


def test_a_second_user_gets_another_copy(user):
    with user.copy({"a": "1"}) as first, user.copy({"a": "2"}) as second:
        assert [user.run("cat a", copy) for copy in (first, second)] == ["1", "2"]
    with user.copy() as third:
        assert third.top == first.top


def test_a_copy_that_was_killed_half_way_is_mended(user):
    user.write({"a": "1", "b": "1"})
    user.in_copy("true")
    script = """
import os, pathlib, sys
from donegate.judge.copies import copy_of
from donegate.work.changes import File
os.utime = lambda *_, **__: os.kill(os.getpid(), 9)
copy_of(*map(pathlib.Path, sys.argv[1:]), {"a": File(b"2"), "b": File(b"2")}, {}).__enter__()
"""
    killed = subprocess.run([sys.executable, "-c", script, user.top, user.copies], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert user.in_copy("cat a b") == "11"


@pytest.mark.parametrize("where", ["main checkout", "worktree", "split index"])
def test_git_works_on_a_repository_of_the_copys_own(user, where):
    user.commit({"a": "1", "gone": ""})
    user.run("git tag -am one v1; echo 2 >a; git stash -q; echo secret >>.git/info/exclude")
    if where == "worktree":
        user.go_to_worktree()
    if where == "split index":
        user.run("git update-index --split-index")
    user.write({"secret": ""})
    own = user.run("git rev-parse --absolute-git-dir")
    user.env |= {"GIT_DIR": own, "GIT_INDEX_FILE": f"{own}/index"}
    assert user.in_copy("git describe --dirty; git status -s; git stash list") == "v1"
    assert user.in_copy("git ls-files | xargs", {"gone": None, "new": ""}) == "a new"
    user.in_copy("echo 3 >a; git commit -qam more; git tag -d v1; git stash clear; git config a.b c; git gc -q")


def test_a_submodule_is_copied_with_its_edits(user):
    user.run("git init -q ../lib; cd ../lib; echo 1 >a; git add a; git commit -qm one")
    user.run("git submodule -q add ../lib lib; git commit -qm lib; echo 2 >lib/a")
    command = "cat lib/a lib/b; git -C lib commit -qam two; git -C lib log --format=%s"
    assert user.in_copy(command, {"lib/b": "3\n"}).split() == ["2", "3", "two", "one"]


@pytest.mark.parametrize(
    ("folder", "files", "cause"),
    [
        ("home/shop/copies", {}, "inside the checkout"),
        ("gitconfig/copies", {}, "Not a directory"),
        ("copies", {"../a": File()}, "no path of a file in it"),
        ("copies", {"a": File(blob_id="1" * 40)}, "content of a was not kept"),
    ],
)
def test_it_says_why_no_copy_can_be_made(user, folder, files, cause):
    with pytest.raises(DonegateError, match=cause), copy_of(user.top, user.home.parent / folder, files, user.env):
        pass


def test_an_error_of_the_caller_stays_its_own(user):
    with pytest.raises(FileNotFoundError), user.copy() as copy:
        (copy.top / "absent").read_text()


@pytest.mark.parametrize(
    ("in_main", "in_worktree", "lacks"),
    [
        ([], [], False),
        ([".venv/pyvenv.cfg"], [], True),
        ([".venv/pyvenv.cfg"], [".venv/pyvenv.cfg"], False),
        (["apps/api/env/pyvenv.cfg"], [], True),
        (["elsewhere/.venv/pyvenv.cfg"], [], False),
        (["node_modules/a/a.js"], ["node_modules/.cache/a"], True),
        (["node_modules/.cache/a"], [], False),
        (["apps/api/node_modules/a/a.js"], ["node_modules/a/a.js"], False),
        (["apps/api/node_modules/a/a.js"], ["node_modules/a/a.js", "apps/api/yarn.lock"], True),
    ],
)
def test_what_a_worktree_lacks(user, in_main, in_worktree, lacks):
    user.commit({"apps/api/a": ""})
    user.write(dict.fromkeys(in_main, ""))
    main = user.go_to_worktree()
    user.write(dict.fromkeys(in_worktree, ""))
    assert lacks_environment(user.top, main) is lacks


def test_a_worktree_borrows_ignored_files_but_no_built_folders(user):
    user.commit({".gitignore": ".env\nown\ndist"})
    user.write({".env": "lent ", "own": "main's", "dist/a.js": "", "untracked": ""})
    main = user.go_to_worktree()
    user.write({"own": "own "})
    assert user.in_copy(f"cat .env own; {LIST}", lender=main) == "lent own .env .gitignore own"


def test_of_large_installed_files_only_native_libraries_are_shared(user):
    user.write({".venv/pyvenv.cfg": "", ".venv/lib/libbig.so.1": "", ".venv/lib/big.db": ""})
    for name in ("libbig.so.1", "big.db"):
        os.truncate(user.top / ".venv/lib" / name, 20 * 1024**2)
    with user.copy() as copy:
        assert (copy.top / ".venv/lib/libbig.so.1").samefile(user.top / ".venv/lib/libbig.so.1")
        user.run("test $(wc -c <.venv/lib/big.db) = 20971520; echo >.venv/lib/big.db", copy)
