"""`donegate check --base`."""

import json
import signal
import sys
import time

import psutil
import pytest

from donegate.cli import main

SNAPSHOT = "git status --porcelain --ignored; git diff HEAD; git stash list; git worktree list; git for-each-ref"
DOUBLE = "printf 'def double(a):\\n    return 2 * a\\n' >>calc.py"


def add_test(name, body="pass"):
    return f"echo '    def {name}(self): {body}' >>test_calc.py"


@pytest.fixture
def check(repo, monkeypatch, capsys):
    """Gives the exit code, and the JSON or the error."""
    monkeypatch.chdir(repo.folder)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)

    def check(*flags, base="main"):
        code, printed = main(["check", f"--base={base}", "--json", *flags]), capsys.readouterr()
        return code, json.loads(printed.out) if printed.out else " ".join(printed.err.split())

    return check


def on_a_branch(repo, work):
    repo.shell(f"git checkout -qb work\n{work}\ngit add -A; git commit -qm work")


def test_each_kind_of_test_is_told(repo, check):
    once = repo.folder.with_name("once")
    tests = [("test_fixed", "assert calc.add(0, 0) == 1"), ("test_old", "assert 0"), ("test_gone", "pass")]
    repo.shell("\n".join([*(add_test(*test) for test in tests), "git commit -qam more"]))
    on_a_branch(repo, f"sed -i /test_gone/d test_calc.py; {add_test('test_new')}")
    repo.spoil(1)  # and not committed
    repo.shell(add_test("test_flaky", f'import os; os.path.exists("{once}") or (os.mkdir("{once}"), self.fail())'))

    code, found = check()

    assert (code, found["outcome"], found["proof"]["state"]) == (1, "failed", "unknown")
    assert {
        kind: [name.split()[0] for name in names] for kind, names in found["tests"].items() if kind != "passed"
    } == {
        "new": ["test_flaky", "test_new"],
        "fixed": ["test_fixed"],
        "broken": ["test_adds"],
        "gone": ["test_gone"],
        "flaky": ["test_flaky"],
        "still_failing": ["test_old"],
    }


def test_an_old_failure_does_not_count(red, check):
    on_a_branch(red, "echo '# more' >>calc.py")
    assert (check("--strict")[0], main(["check"])) == (0, 1)


def test_what_the_base_gained_since_is_not_the_branchs_work(repo, check):
    on_a_branch(repo, "echo more >notes.md")
    repo.shell(f"git checkout -q main; {add_test('test_later')}; git commit -qam later; git checkout -q work")
    code, found = check("--strict")
    assert (code, found["tests"]["gone"], found["proof"]["state"]) == (0, [], "not_needed")


def test_deleting_the_test_that_it_breaks_is_a_finding(repo, check):
    on_a_branch(repo, "sed -i '/test_adds/,$d' test_calc.py; sed -i s/+/-/ calc.py")
    code, found = check()
    assert (code, check("--strict")[0]) == (0, 1)
    assert "test_adds" in found["findings"][0]["detail"]


@pytest.mark.parametrize(
    "excuse", ["echo 'gate = \"true\"' >donegate.toml", f"{sys.executable} -m donegate check --record-baseline"]
)
def test_a_branch_cannot_excuse_itself(repo, check, excuse):
    on_a_branch(repo, f"sed -i s/+/-/ calc.py; {excuse}")
    code, found = check()
    assert (code, [one["kind"] for one in found["findings"]]) == (1, ["settings_changed"])


def test_only_strict_fails_an_unproven_change(repo, check):
    on_a_branch(repo, DOUBLE)
    (code, found), (strict_code, strict) = check(), check("--strict")
    assert (code, found["outcome"], strict_code, strict["outcome"]) == (0, "passed", 1, "failed")
    assert found["proof"]["untested"] == [{"path": "calc.py", "line": 3, "name": "double"}]
    repo.shell(add_test("test_double", "assert calc.double(2) == 4"))
    assert check("--strict")[0] == 0


def test_a_failure_that_may_hide_others_is_no_pass(red, check):
    red.settle(f'gate = "{sys.executable} -m unittest --failfast"')
    on_a_branch(red, "sed -i 's/        pass/        assert 0/' test_calc.py")
    assert check()[0] == 3


def test_the_first_try_needs_no_settings(repo, check):
    repo.shell("git rm -q donegate.toml; git commit -qm bare")
    on_a_branch(repo, "sed -i s/+/-/ calc.py")
    code, found = check()
    assert (code, len(found["tests"]["broken"])) == (1, 1)
    assert "no donegate.toml" in found["notes"][0]
    assert repo.shell("git status --porcelain") == b""


def test_a_project_in_a_subfolder(repo, check, monkeypatch):
    repo.shell("mkdir app; git mv *.py donegate.toml app; git commit -qm moved")
    on_a_branch(repo, f"cd app; {DOUBLE}")
    monkeypatch.chdir(repo.folder / "app")
    check(f"--markdown={(summary := repo.folder.with_name('summary.md'))}")
    assert "app/calc.py:3 double" in summary.read_text().replace("\\", "")


def test_a_shallow_clone_is_told_the_remedy(repo, check, monkeypatch):
    on_a_branch(repo, DOUBLE)
    repo.shell(
        'git clone -q --depth 1 "file://$PWD" ../one; git clone -q --depth 1 --no-single-branch "file://$PWD" ../all'
    )
    for clone in ("one", "all"):
        monkeypatch.chdir(repo.folder.with_name(clone))
        code, said = check(base="origin/main")
        assert (code, "git fetch --unshallow" in said) == (2, True)
    repo.shell("git -C ../all fetch -q --unshallow")
    assert check(base="origin/main")[0] == 0


@pytest.mark.parametrize(
    ("base", "flags", "said"),
    [
        ("nowhere", [], "no commit called 'nowhere'"),
        ("--output=x", [], "no commit called"),
        ("main", ["--record-baseline"], "can't go with --base"),
        ("main", ["--markdown=no/such.md"], "does not exist"),
    ],
)
def test_wrong_input(check, base, flags, said):
    code, error = check(*flags, base=base)
    assert (code, said in error) == (2, True), error


def test_bad_settings_at_the_base_are_named(repo, check):
    repo.settle('gate = "true"\nproof = "maybe"')
    code, error = check()
    assert (code, "main:donegate.toml" in error, "proof" in error) == (2, True, True)


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_while_a_function_is_emptied_leaves_the_checkout_as_it_was(repo, check, cli, end):
    reached = repo.folder.with_name("reached")
    waits = f'calc.double(2) or (open("{reached}", "w"), __import__("time").sleep(60))'
    repo.shell(f"{DOUBLE}; {add_test('test_double', waits)}")
    before = repo.shell(SNAPSHOT)

    with cli("check", "--base=main", wait=False, cwd=repo.folder) as process:
        while not reached.exists():
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(end)
        assert "Traceback" not in process.communicate()[1]
    assert psutil.wait_procs(children, timeout=20)[1] == []

    assert repo.shell(SNAPSHOT) == before
    repo.shell("sed -i 's/) or (.*/) == 4 or self.fail()/' test_calc.py")
    assert check()[1]["proof"]["state"] == "proven"


def test_in_github_actions_the_checks_output_gives_no_command(repo, check, cli):
    on_a_branch(repo, add_test("test_says", 'print("\\n::warning::mine"); assert 0'))
    lines = cli("check", "--base=main", env={"GITHUB_ACTIONS": "true"}, cwd=repo.folder).stdout.splitlines()
    token = lines[0].removeprefix("::stop-commands::")
    assert lines.index("::warning::mine") < lines.index(f"::{token}::") == len(lines) - 2
    assert lines[-1].startswith("::error title=donegate::")
