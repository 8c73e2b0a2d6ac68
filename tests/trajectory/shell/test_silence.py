import pytest

from donegate.trajectory.interpret import interpret_call
from donegate.trajectory.model import Call
from donegate.trajectory.project import Project

PROJECT = Project({"package.json": '{"scripts": {"types": "tsc"}}', "Makefile": "lint:\n\tflake8 .\n"})
BANNER = "\n> shop@1.0.0 types\n> tsc\n\n"


def result(command, output="", exit_code=0):
    interpret_call(call := Call("bash", "shell", command=command, output=output, exit_code=exit_code), None, PROJECT)
    assert call.checks
    return call.passed


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("npx tsc --noEmit 2>&1 | head -20", ""),
        ("tsc | tail -n 5 | tee log", ""),
        ("eslint . | cat", "\n"),
        ("go vet ./... 2>&1 | head", ""),
        ("pyflakes . || true", ""),
        ("tsc | head; echo $?", "0\n"),
        ("echo '--- types'; tsc; echo done", "--- types\ndone\n"),
        ("npm run types 2>&1 | tail -20", BANNER),
        ("make lint | head", "flake8 .\n"),
    ],
)
def test_a_checker_that_could_be_heard_and_said_nothing_has_passed(command, output):
    assert result(command, output) is True


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("tsc | grep calc.ts", ""),
        ("tsc 2>/dev/null | head", ""),
        ("tsc >log; true", ""),
        ("tsc | head >log", ""),
        ("tsc | tail -n +30", ""),
        ("tsc | head log", ""),
        ("eslint . | tail -1", ""),
        ("eslint -o log . | head", ""),
        ("black -q --check . | head", ""),
        ("python3 -m compileall -qq . | head", ""),
        ("pylint --output=log a.py | head", ""),
        ("ruff check -olog . | head", ""),
        ("RUFF_OUTPUT_FILE=log ruff check . | head", ""),
        ("uv run --no-sync --frozen timeout 1 mypy . | head", ""),
        ("timeout 5 tsc | head", ""),
        ("timeout 5 bash -c tsc | head", ""),
        ("errors=$(tsc); true", ""),
        ("tsc &", ""),
        ("test -d src && tsc | head; true", ""),
        ("npm run types | head -4", BANNER),
        ("cd web && npm run typecheck | head", ""),
        ("tsc 2>&1 | head", "npm error could not determine executable to run\n"),
        ("pyflakes . | head", "a.py:1:1: 'os' imported but unused\n"),
        ("./run_tests.sh | head", ""),
    ],
)
def test_silence_proves_nothing_if_a_complaint_could_have_been_lost(command, output):
    assert result(command, output) is None


@pytest.mark.parametrize("exit_code", [None, 137])
def test_nor_if_the_command_was_ended(exit_code):
    assert result("tsc | head", exit_code=exit_code) is None


@pytest.mark.parametrize(
    ("command", "output", "passed"),
    [
        ("git status; echo '-- types'; tsc 2>&1 | head; echo '-- end'; ls", "On main\n-- types\n-- end\na\n", True),
        ("echo '-- types'; tsc 2>&1 | head; echo '-- end'", "-- types\nOut of memory\n-- end\n", None),
        ("echo '-- types'; tsc | head; echo '-- end'", "-- types\n-- end\nOut of memory\n", None),
        ("go test ./... 2>&1 | grep -v '^ok' | head", "?   \tshop/cmd\t[no test files]\n", True),
        ("go test ./... 2>&1 | grep -v '^ok' | head", "go: cannot find main module\n", None),
        ("go test ./... 2>&1 | grep -v FAIL | head", "", None),
    ],
)
def test_silence_beside_other_output(command, output, passed):
    assert result(command, output) is passed
