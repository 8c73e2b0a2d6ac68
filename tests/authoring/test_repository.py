import subprocess

from donegate.authoring.repository import copy_repository
from donegate.tasks.trees import read_tree

FOREIGN = dict.fromkeys(["node_modules/a/a.js", "env/pyvenv.cfg", "env/a.py", "src/a.pyc", "a.egg-info/PKG-INFO"], "")


def copied(root, tmp_path):
    copy_repository(root, tmp_path / "copy")
    return set(read_tree(tmp_path / "copy"))


def test_what_git_tracks_or_does_not_ignore(write, tmp_path):
    own = {".gitignore": "*.env\n", "forced.env": "", "src/new.py": "", "inner/a.py": ""}
    root = write({**own, **FOREIGN, "secret.env": "", "deleted.py": ""}, "project")
    script = "git init -q . && git add -f forced.env deleted.py && rm deleted.py && git init -q inner"
    subprocess.run(script, shell=True, cwd=root, check=True)
    assert copied(root, tmp_path) == set(own)
    assert not list((tmp_path / "copy").rglob(".git"))


def test_a_plain_folder_without_the_links_that_leave_it(write, tmp_path):
    root = write({"src/a.py": "", **FOREIGN}, "project")
    (root / "inside").symlink_to("src")
    (root / "outside").symlink_to("..")
    (root / "absolute").symlink_to(root / "src")
    assert copied(root, tmp_path) == {"src/a.py", "inside"}


def test_a_folder_that_a_repository_above_ignores_is_plain(write, tmp_path):
    root = write({".gitignore": "project\n", "project/a.py": ""}, "above")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    assert copied(root / "project", tmp_path) == {"a.py"}


def test_source_beside_a_vendored_package_is_the_projects_own(write, tmp_path):
    own = dict.fromkeys(["lambda/handler.py", "lambda/six-1.dist-info/RECORD", "docs/.tox/notes.md"], "")
    root = write({**own, ".tox/py311/pyvenv.cfg": "", ".tox/log": ""}, "project")
    assert copied(root, tmp_path) == set(own)
