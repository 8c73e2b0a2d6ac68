import subprocess

import pytest

from donegate.trajectory.interpret import interpret_call
from tests.support import program
from tests.trajectory.test_interpret import FAILED, PASSED, shell

BAD_LINT = "a.go:9:2: error is not checked (errcheck)\n1 issues:\n* errcheck: 1\n[lint] ERROR task failed"


def results(command, output, exit_code=0):
    interpret_call(call := shell(command, exit_code, output))
    return [action.passed for action in call.actions if action.checks]


@pytest.mark.parametrize(
    ("command", "output", "passed"),
    [
        ("golangci-lint run 2>&1 | tail -5", "0 issues.", [True]),
        ("mise run lint 2>&1 | head -50", BAD_LINT, [False]),
        ("bin/rubocop 2>&1 | tail -15", "12 files inspected, no offenses detected", [True]),
        ("bun run lint 2>&1 | tail -5", "$ biome check\nChecked 20 files in 14ms. No fixes applied.", [True]),
        ("cargo build 2>&1 | tail -5", "    Finished `dev` profile [unoptimized] target(s) in 1.10s", [True]),
        ("cargo test 2>&1 | tail -5", "    Finished `dev` profile [unoptimized] target(s) in 1.10s", [None]),
        ("pnpm -F web build 2>&1 | tail", " ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL  web@1.0.0 build: `tsc`", [False]),
        ("pnpm -F web build 2>&1 | tail", " ERR_PNPM_RECURSIVE_RUN_NO_SCRIPT  None has a build script", [None]),
        ("bun run build | tail", "Wrote 4 pages", [True]),
        ("bun run --silent build | tail", "Wrote 4 pages", [None]),
        ("bun run build | head -3", "One\nTwo\nThree", [None]),
        ("bun run build | tail", "Wrote 4 pages\n[output truncated]", [None]),
        ("pnpm test | tail", "", [None]),
        ("make lint | tail", "make: Nothing to be done for 'lint'.", [None]),
        ("npm run build | tail", "Wrote 4 pages", [None]),
        ("npm run test:own | tail", "Failed: 0\nAll tests passed!", [True]),
        ("bun run lint; bun run build; ls", 'error: script "build" exited with code 1', [None, False]),
        ("turbo run test | tail", f"web:test: {FAILED}", [False]),
        ("mise run test | grep passed", f"[test:unit] {PASSED}", [True]),
        ("mise run test | grep ok", "ok  \tshop\t0.1s", [None]),
        ("gofmt -l .", "a.go", [None]),
    ],
)
def test_results_behind_a_pipe(command, output, passed):
    assert results(command, output) == passed


@pytest.mark.parametrize(
    ("command", "output", "passed"),
    [
        ("mise run fmt && mise run lint", BAD_LINT, [False]),
        ("mise run lint && mise run test", "[lint:shell] ERROR task failed", [False, None]),
        ("tsc && pytest", FAILED, [True, False]),
        ("tsc && pytest", "Something else", [None, None]),
    ],
)
def test_the_link_at_which_a_chain_broke(command, output, passed):
    assert results(command, output, 1) == passed


@pytest.mark.parametrize(("last_line", "passed"), [("true", True), ("false", False)])
def test_the_real_make_always_tells_of_a_failure(write, tmp_path, last_line, passed):
    write({"Makefile": f"lint:\n\t@echo Looking\n\t@{last_line}\n"})
    command = f"{program('make')} lint 2>&1 | tail -5"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert results(command, done.stdout) == [passed]
