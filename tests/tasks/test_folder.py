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


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(write, encoding):
    plain = calc('policy = "usually_passes"', 'gate = ["true"]')
    saved = calc('policy = "USUALLY_PASSES"', 'gate = "true"')
    saved |= {name: saved[name].replace("\n", "\r\n").encode(encoding) for name in ("eval.toml", "solution.sh")}
    one, other = load_tasks(write(plain, "plain"), write(saved, "my tâsk"))
    assert (one.digest, other.name) == (other.digest, "my tâsk")


def test_two_tasks_may_not_share_a_name(write):
    with pytest.raises(InputError, match="two tasks are named 'same'"):
        load_tasks(write(CALC, "a/same"), write(calc('gate = "true"'), "b/same"))
