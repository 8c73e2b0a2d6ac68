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
        "./bin/ci && cat VERSION",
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
        "ssh ci cat results",
        "./shorten < old.log",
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
        ("python tests naming....Passed\nLint commit message....Passed", {}),
        ("✔️ lint (0.4 seconds)\n🥊 test (2.1 seconds)", {"lint": True, "test": False}),
    ],
)
def test_silent_checks_in_a_git_hook(output, expected):
    assert results(meaning("git commit -am fix | tail", 0, output)) == expected


@pytest.mark.parametrize("again", ["HUSKY=0 git commit -am fix", "git commit -nam fix"])
def test_a_commit_that_gets_through_does_not_mend_what_stopped_it(again):
    calls = shell("touch a.py"), shell("git commit -am fix", 1, FAILED), shell(again, 0, COMMITTED)
    assert since_last_edit(story(*calls)).verified() is False


def test_advice_to_run_a_script_is_no_run():
    assert meaning("node scaffold.js", 0, "Next steps:\n$ npm run build").checks == []


def test_a_build_in_a_wrapper():
    assert results(meaning("./make.sh", 1, "# shop/cart\n./a.go:3:4: undefined: y\n")) == {"build": False}


def test_the_edits_of_another_tool_count():
    call = Call("mcp__box__execute", arguments={"command": "sed -i s/a/b/ a.py"})
    assert since_last_edit(story(shell("pytest"), call)).verified() is False


@pytest.mark.parametrize(
    ("tool", "arguments", "checks"),
    [
        ("mcp__ide__run_tests", {}, ["test"]),
        ("mcp__box__execute", {"language": "shell", "code": "pytest"}, ["test"]),
        ("mcp__box__execute", {"command": "cat old.log"}, []),
        ("mcp__forge__get_run_logs", {}, []),
        ("mcp__ci__test_results", {}, []),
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
