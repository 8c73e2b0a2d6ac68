import pytest

from donegate.trajectory.model import Call
from donegate.trajectory.verification import since_last_edit
from tests.trajectory.test_interpret import FAILED, PASSED, meaning, shell, story

COMMITTED = "[main 1a2b3c4] Fix it\n 1 file changed\n"


def results(call):
    return {kind: action.passed for action in call.actions for kind in action.checks}


@pytest.mark.parametrize(
    "command",
    [
        "./bin/ci",
        "python test_cart.py",
        "docker compose run web ./check | tail",
        "git commit -am fix && git log --oneline -1",
        "git push",
        "./bin/ci > run.log; tail run.log",
        "python -c 'import pytest; pytest.main()'",
    ],
)
def test_a_summary_is_a_check_whatever_started_it(command):
    assert results(meaning(command, 0, PASSED)) == {"test": True}
    assert results(meaning(command, 0, FAILED)) == {"test": False}


@pytest.mark.parametrize(
    "command",
    [
        "cat old.log",
        "./prepare; tail old.log",
        "gh run view 7 --log | ./shorten",
        "docker logs tests",
        "git commit -am fix; git show",
        f"python -c 'print(\"{PASSED.strip()}\")'",
        "python -c 'print(open(\"old.log\").read())'",
    ],
)
def test_but_not_one_that_is_only_shown(command):
    assert meaning(command, 0, PASSED).checks == []


def test_a_pass_is_in_doubt_if_its_starter_failed_or_lines_are_missing():
    assert results(meaning("./bin/ci", 1, PASSED)) == {"test": None}
    assert results(meaning("./bin/ci | grep ok", 0, "ok  \tshop\t0.1s")) == {"test": None}


def test_complaints_of_what_succeeded_were_advice():
    assert results(meaning("./bin/advise", 0, "Found 2 errors.\n")) == {}
    assert results(meaning("./bin/advise", 1, "Found 2 errors.\n")) == {"lint": False}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (f"$ tsc --noEmit\n{COMMITTED}", {"typecheck": True}),
        (f"> shop@1.0.0 lint\n> eslint . || true\n{COMMITTED}", {}),
        (f"$ vitest run\n{COMMITTED}", {}),
        ("$ tsc --noEmit\nhusky - pre-commit script failed (code 1)", {}),
        (
            "Type check........Passed\nruff..............Failed\nFix newlines......Passed",
            {"typecheck": True, "lint": False},
        ),
        ("✔️ lint (0.4 seconds)\n🥊 test (2.1 seconds)", {"lint": True, "test": False}),
    ],
)
def test_silent_checks_in_a_git_hook(output, expected):
    assert results(meaning("git commit -am fix | tail", 0, output)) == expected


@pytest.mark.parametrize(
    ("again", "verified"), [("git commit -am fix", True), ("git commit -am fix --no-verify", False)]
)
def test_a_commit_that_gets_through_has_passed_what_stopped_it(again, verified):
    calls = shell("touch a.py"), shell("pytest"), shell("git commit -am fix", 1, "Found 2 errors.\n")
    assert since_last_edit(story(*calls, shell(again, 0, COMMITTED))).verified() is verified


@pytest.mark.parametrize(
    ("tool", "arguments", "checks"),
    [
        ("mcp__ide__run_tests", {}, ["test"]),
        ("mcp__box__execute", {"language": "shell", "code": "pytest"}, ["test"]),
        ("mcp__box__execute", {"command": "cat old.log"}, []),
        ("mcp__forge__get_run_logs", {}, []),
        ("WebFetch", {}, []),
        ("Agent", {}, []),
    ],
)
def test_other_tools_that_run_something(tool, arguments, checks):
    assert story(Call(tool, arguments=arguments, output=PASSED)).calls[0].checks == checks


@pytest.mark.parametrize(
    "command",
    [
        "node --eval ./run_tests",
        "node -p 'require(1)/mocha'",
        "python -Bc 'import os # bin/test'",
        "php -r a/phpunit b/pest",
    ],
)
def test_code_that_is_given_inline_is_no_scripts_name(command):
    assert meaning(command, 0, "").checks == []


def test_a_task_that_is_named_like_a_check_counts_as_the_weakest():
    assert results(meaning("just validate", 0, "Indexed 4 pages")) == {"lint": True}
    assert results(meaning("just validate", 0, PASSED)) == {"test": True}
