import os

import pytest

from donegate import InputError, load_tasks
from tests.support.tasks import CALC, calc


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        (['verfy = ["true"]'], "unknown key 'verfy'; did you mean 'verify'?"),
        (['gate = [{ run = "x", cdw = "a" }]'], "gate[1]: unknown key 'cdw'; did you mean 'cwd'?"),
        (['gate = [{ run = "x", cwd = "/etc" }]'], "gate[1].cwd: '/etc' is outside the workspace"),
        (['gate = "x"', "[files]", '"a/../../b" = ""'], "'a/../../b' is outside the workspace"),
        (['gate = "x"', 'protect = "../x"'], "protect[1]: '../x' is outside the workspace"),
        (['gate = "x"', "[files]", '"calc.py/x" = ""'], "'calc.py' is a file"),
        (["[files]", 'verify = "false"'], "`verify` would be a file here; move it above [files]"),
        (['gate = "x"', "[files]", 'a.py = ""'], "put a file's name in quotes"),
        (['gate = { run = "x", cwd = "wbe" }'], "the workspace has no folder 'wbe'"),
        (['gate = "x"', "verify = []"], "verify: it is empty"),
        ([], "neither checks nor expectations"),
        (['gate = " "'], "gate[1].run: it is empty"),
        (['gate = "x"', "check_timeout = 0"], "check_timeout: input should be greater than 0"),
        (['gate = "x"', 'policy = "often"'], "policy: input should be 'always_passes'"),
        (['gate = "x"', r"protect = 'data\**'"], r"protect[1]: data\** has a backslash; put / between folders"),
        (["gate = [x]"], "not valid TOML: Invalid value (at line 2"),
    ],
)
def test_mistakes_are_named(write, lines, complaint):
    folder = write(calc(*lines))
    with pytest.raises(InputError) as error:
        load_tasks(folder)
    assert str(error.value).startswith(f"{folder / 'eval.toml'}: ")
    assert complaint in str(error.value)


def test_a_link_out_of_the_workspace_is_refused(write):
    folder = write(CALC)
    (folder / "workspace/peek").symlink_to("../solution.sh")
    with pytest.raises(InputError, match="peek: this link leads outside the workspace"):
        load_tasks(folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_as_windows_saves_them(write, encoding):
    plain = calc('policy = "usually_passes"', 'gate = ["true"]')
    saved = calc('policy = "USUALLY_PASSES"', 'gate = "true"')
    saved |= {name: saved[name].replace("\n", "\r\n").encode(encoding) for name in ("eval.toml", "solution.sh")}
    one, other = load_tasks(write(plain, "plain"), write(saved, "my tâsk"))
    assert (one.digest, other.name) == (other.digest, "my tâsk")


def test_a_mark_in_package_json_hides_no_check_script(write):
    manifest = '{"scripts": {"test": "sh run_tests.sh"}}'.encode("utf-8-sig")
    [task] = load_tasks(write(calc('gate = "npm test"') | {"workspace/package.json": manifest}))
    assert task.ownership().is_configuration("run_tests.sh")


def test_a_huge_workspace_is_refused_unread(write):
    folder = write(CALC | {"workspace/a": "", "workspace/b/c": ""})
    for name in ("a", "b/c"):
        os.truncate(folder / "workspace" / name, 3 * 2**30)
    with pytest.raises(InputError, match="workspace: it holds more than 4 GiB"):
        load_tasks(folder)


def test_links_that_lead_in_a_circle_are_followed_once(write, tmp_path):
    write(CALC, "elsewhere/one")
    (tmp_path / "tasks").mkdir()
    for name, target in {"a": ".", "b": ".", "more": "../elsewhere"}.items():
        (tmp_path / "tasks" / name).symlink_to(target)
    assert [task.name for task in load_tasks(tmp_path / "tasks")] == ["one"]


def test_a_folders_name_in_another_encoding_is_refused(write):
    with pytest.raises(InputError, match="rename this folder"):
        load_tasks(write(CALC, os.fsdecode("café".encode("latin-1"))))


def test_two_tasks_may_not_share_a_name(write):
    with pytest.raises(InputError, match="two tasks are named 'same'"):
        load_tasks(write(CALC, "a/same"), write(calc('gate = "true"'), "b/same"))


def test_an_empty_folder_in_hidden_removes_nothing(write, attempt):
    task = write({"eval.toml": 'instruction = "Rest."\ngate = "test -e tests/a"', "workspace/tests/a": ""}, "t")
    (task / "hidden/tests").mkdir(parents=True)
    assert attempt(task, "noop")[0].outcome == "passed"
