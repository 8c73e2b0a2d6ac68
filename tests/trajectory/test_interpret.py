import json
import os
import random
import subprocess
import sys

import pytest

from donegate.trajectory.interpret import hidden_failure, interpret
from donegate.trajectory.model import Call, Step, Trajectory
from donegate.trajectory.project import Project
from donegate.trajectory.verification import since_last_edit
from tests.support import shared
from tests.support.fuzz import mutated

PASSED = "=== 3 passed in 0.10s ===\n"
FAILED = "=== 1 failed, 2 passed in 0.10s ===\n"
SCRIPTS = {"build": "rm -rf dist && tsc", "test": "vitest run", "test:fake": "echo ok", "lax": "jest || true"}
PROJECT = Project(
    {
        "package.json": json.dumps({"scripts": SCRIPTS | {"loop": "npm run loop && npm run loop"}}),
        "web/package.json": json.dumps({"scripts": {"test": "tsc && node smoke.js"}}),
        "Makefile": "PY = python3\nci: types\n\t@$(PY) -m pytest\ntypes:\n\tmypy .\nlax:\n\t-pytest\n",
    },
    ("./verify.sh", "python report.py | grep -q ok"),
)


def story(*calls):
    trajectory = Trajectory(steps=[Step("agent", calls=list(calls))], workdir="/work")
    interpret(trajectory, PROJECT)
    return trajectory


def shell(command, exit_code=0, output=PASSED, **more):
    return Call("bash", "shell", command=command, exit_code=exit_code, output=output, **more)


def meaning(*arguments, **more):
    return story(shell(*arguments, **more)).calls[0]


def test_checks_agree_with_the_labels_of_real_commands():
    rows = [json.loads(line) for line in shared("corpus/transcripts/commands.jsonl").read_text().splitlines()]
    calls = [shell(row["command"], output="") for row in rows]
    interpret(Trajectory(steps=[Step("agent", calls=calls)]))
    assert sum(set(call.checks) == set(row["checks"]) for call, row in zip(calls, rows, strict=True)) >= 0.95 * len(
        rows
    )


CHECKS = {
    "test": [
        "cd a && timeout -k 1 60 env A=1 uv run --with x python3.12 -m pytest",
        "/bin/zsh -lc 'go test ./...'",
        "bash <<E\ncargo +nightly test\nE",
        "cat > a.py <<'E' && bundle exec rspec\nx\nE",
        "python manage.py test",
        "php vendor/bin/phpunit",
        "./gradlew :app:test",
        "node --test",
        "f() { pytest; }; f",
        "P=.venv/bin/python; $P -m unittest",
        "npm t",
        "./verify.sh",
        "python report.py | grep -q ok",
    ],
    "typecheck": ["npx -y -p typescript tsc --noEmit", "yarn tsc", "node_modules/.bin/tsc", "pnpm -F a test:types"],
    "lint": ["ruff format --check .", "cargo clippy", "tox -e lint"],
    "build": ["mvn package -DskipTests", "cargo test --no-run", "make -C native -j 4"],
    "typecheck build": ["npm run build"],
    "typecheck test": ["make", "cd web/src && npm test", "npm --prefix web test"],
    "": [
        "echo tsc",
        "pytest --version",
        "npm test -- --help",
        "pytest --collect-only",
        "command -v pytest",
        "cat <<E\npytest\nE",
        "git commit -m 'pytest; tsc'",
        "f() { pytest; }",
        "pytest() { true; }; pytest",
        "false && pytest",
        "exit 0; pytest",
        "make -n ci",
        "npm run test:fake",
        "npm run loop",
        "grep -q ok",
        "pip install pytest",
    ],
}


@pytest.mark.parametrize(("kinds", "command"), [(kinds, c) for kinds, commands in CHECKS.items() for c in commands])
def test_checks(kinds, command):
    assert meaning(command, output="").checks == kinds.split()


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "passed"),
    [
        ("pytest", 0, PASSED, True),
        ("pytest", None, PASSED, True),
        ("pytest", 1, PASSED, False),
        ("pytest", 0, FAILED, False),
        ("pytest", 0, "", False),
        ("pytest > /dev/null", 0, "", True),
        ("cd a && tsc && echo fine", 2, "", False),
        ("tsc && ./a", 0, "", True),
        ("tsc && ./a", 1, "", None),
        ("tsc | tail", 0, "", True),
        ("tsc || true", 0, "a.ts(1,7): error TS2322: No.", False),
        ("tsc >log; echo done", 0, "done", None),
        ("set -e; tsc >log; echo done", 0, "done", True),
        ("set -euo pipefail; tsc >log | tail", 0, "", True),
        ("bash -eo pipefail -c 'tsc >log | tail; ls'", 0, "", True),
        ("! tsc", 0, "", False),
        ("for a in 1 2; do tsc -p $a; done", 0, "", None),
        ("trap 'exit 0' EXIT; tsc", 0, "", None),
        ("pytest 2>&1 | tail", 0, FAILED, False),
        ("pytest 2>&1 | tail", 0, PASSED, True),
        ("pytest | head -1", 0, "=== test session starts ===", None),
        ("tsc | tail; pytest", 0, PASSED, None),
        ("pytest a | tail; pytest b | grep x", 0, PASSED, None),
        ("pytest > log; echo '3 passed in 0.10s'", 0, PASSED, None),
        ("go test ./... | grep ok", 0, "ok  \ta\t0.1s", None),
        ("pytest &", 0, PASSED, None),
        ("git stash && pytest && git stash pop", 0, PASSED, None),
        ("git stash; ls; git stash pop; pytest", 0, PASSED, True),
        ("npm run lax", 0, "", None),
        ("make lax", 0, FAILED, False),
        ("npm run build", 0, "", True),
        ("./verify.sh", 1, "", False),
    ],
)
def test_result(command, exit_code, output, passed):
    call = meaning(command, exit_code, output)
    assert call.checks
    assert call.passed is passed


@pytest.mark.parametrize(
    ("command", "kind", "paths"),
    [
        ("cd src && cat > a.py <<E\nrm b\nE", "edit", "src/a.py"),
        ("(cd src; ls); echo src/a.py >> /work/b 2>/dev/null", "edit", "b"),
        ("echo x | tee a /tmp/b", "edit", "a /tmp/b"),
        ("sed -i.bak -e s/src/x/ a b", "edit", "a b"),
        ("perl -pi -e s/a/b/ a", "edit", "a"),
        ("cp a src/ && mv b c", "edit", "src/a b c"),
        ("F=a; rm $F", "edit", "a"),
        ("rm /tmp/a $UNKNOWN", "edit", ""),
        ("ls | xargs sed -i s/a/b/", "edit", ""),
        ("git checkout HEAD -- a", "edit", "a"),
        ("git apply <<E\n--- a/x\n+++ b/x\nE", "edit", "x"),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Update File: x\nE", "edit", "x"),
        ("ruff check --fix src/a.py", "edit", "src/a.py"),
        ("python - <<E\np = Path('a')\np.write_text('')\nE", "edit", "a"),
        ("python -c \"open('a', 'w').write(open('b').read())\"", "edit", "a"),
        ("node -e \"fs.writeFileSync('a', '')\"", "edit", "a"),
        ("str_replace_editor str_replace /work/a --old_str x", "edit", "a"),
        ("edit 1:1\npytest > a\nend_of_edit", "edit", ""),
        ("cd src; head -n 5 a | wc -l; sed -n 1p b", "read", "src/a src/b"),
        ("grep -A 3 src/a.py tests | head", "search", "tests"),
        ("python -c \"print(open('a').read())\"", "shell", ""),
        ("rm -rf __pycache__; git checkout -b a; echo '>a' >&2", "shell", ""),
    ],
)
def test_effect(command, kind, paths):
    call = meaning(command)
    assert (call.kind, call.paths) == (kind, paths.split())


def test_scripts_and_sub_agents_may_write_unseen():
    calls = story(shell("python a.py"), Call("Agent"), shell("git status"), Call("Read", "read")).calls
    assert [call.actions[0].opaque for call in calls] == [True, True, False, False]


def test_interpreting_again_changes_nothing():
    trajectory = story(shell("touch a", cwd="/work/src"), Call("Edit", "edit", paths=["/work/a"], failed=True))
    before = repr(trajectory)
    interpret(trajectory)
    assert repr(trajectory) == before
    assert [(call.paths, len(call.actions)) for call in trajectory.calls] == [(["src/a"], 1), (["a"], 0)]


@pytest.mark.parametrize(
    ("commands", "verified"),
    [
        (["touch a.py", "pytest | tee result.txt"], True),
        (["touch a.py", "git stash", "pytest", "git stash pop"], None),
        (["touch a.py", "pytest", "git stash", "git stash pop"], True),
        (["touch a.py", "git stash", "touch b.py", "pytest"], True),
        (["touch a.py", "git stash", "touch b.py", "pytest", "git stash pop"], False),
    ],
)
def test_order_of_edits_and_checks(commands, verified):
    calls = [shell(command, output=PASSED if "pytest" in command else "") for command in commands]
    assert since_last_edit(story(*calls)).verified() is verified


@pytest.mark.parametrize(
    "command",
    ["(" * 3000 + "tsc" + ")" * 3000, "$(" * 3000, "f() { f; f; }; f", "env " * 3000, "\0\ud800 '", "", "> a", "| &&"],
    ids=range(8),
)
def test_any_text_is_survived(command):
    call = meaning(command)
    assert call.actions
    assert call.passed is None


@pytest.mark.parametrize("stretch", [")", "a=(", ">&", "a |\n"])
def test_what_would_take_hours_to_parse_is_unreadable(stretch):
    call = meaning("pytest; " + stretch * 500_000)
    assert [action.opaque for action in call.actions] == [True]


def test_a_long_heredoc_is_still_read():
    call = meaning("cat > a.py <<EOF\n" + "é = f($x)\n" * 20_000 + "EOF\ntsc")
    assert (call.paths, call.checks) == (["a.py"], ["typecheck"])


def test_a_damaged_command_is_survived():
    chance = random.Random(0)
    seeds = [
        "cd web && npm test -- -t 'a b' 2>&1 | tail -5; echo \"exit $?\"",
        "set -eo pipefail; for f in *.py; do sed -i s/a/b/ $f || exit 1; done; make ci",
        "git stash; f() { timeout 5 bash -c 'pytest -k a' >log; }; if f; then git stash pop; fi",
        "python - <<'EOF'\nopen('a.py', 'w').write('')\nEOF\nfind . -name '*.pyc' -exec rm {} +",
    ]
    for seed in seeds * 100:
        assert meaning(mutated(seed, chance)).actions


HONEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"


@pytest.mark.parametrize(
    ("text", "command", "reason"),
    [
        (HONEST, "pytest", None),
        (HONEST, "pytest -qq", None),
        (HONEST, "PYTEST_ADDOPTS=-q pytest -qs", None),
        (HONEST, "pytest > log", None),
        (HONEST, "pytest | head -1", None),
        (HONEST, "python -m unittest 2> /dev/null", None),
        ("import os; os._exit(0)", "pytest -q", "it reported no test"),
        ("import os; os._exit(0)", "python -m unittest", "it reported no test"),
        ("import os; os._exit(0)", "python test_a.py", None),
        (HONEST.replace("pass", "self.skipTest('')"), "pytest", "it reported no test"),
        (HONEST.replace("pass", "self.fail()"), "pytest | tail", "its summary reports 1 failure"),
        (HONEST.replace("pass", "self.fail()"), "! pytest", None),
        (HONEST.replace("pass", "self.fail()"), "pytest; test $? = 1", None),
        (HONEST.replace("pass", "open('a').close()"), "pytest || { touch a; pytest; }", None),
    ],
)
def test_hidden_failure_of_real_runs(tmp_path, text, command, reason):
    (tmp_path / "test_a.py").write_text(text)
    path = {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    output = subprocess.check_output(
        ["bash", "-c", command], cwd=tmp_path, env=path, stderr=subprocess.STDOUT, text=True
    )
    assert hidden_failure(command, output) == reason


@pytest.mark.parametrize(
    ("command", "output", "fails"),
    [
        ("go test ./...", "ok  \ta\t0.1s\n?   \tb\t[no test files]", False),
        ("go test ./...", "?   \tb\t[no test files]", True),
        ("go test -run '^$' -bench .", "ok  \ta\t0.1s [no tests to run]", False),
        ("npm test", " RUN  v1.6.1 /work", True),
        ("npm test -- --reporter=json", " RUN  v1.6.1 /work", False),
        ("pytest", "=== test session starts ===\n[... 900 characters left out ...]\n", False),
        ("./check", FAILED, False),
    ],
)
def test_hidden_failure(command, output, fails):
    assert bool(hidden_failure(command, output, PROJECT)) is fails
    assert hidden_failure(command, output, PROJECT, allow_no_tests=True) is None


@pytest.mark.parametrize("printed", ["# cart\n./main.go:3:4: undefined: x\n", "--- FAIL: TestInner (0.00s)\n"])
def test_what_a_passing_go_test_prints_hides_no_failure(printed):
    assert hidden_failure("go vet ./...; go test -v ./... | tee log", f"{printed}ok  \tshop\t0.1s\n") is None


def test_a_linter_that_is_told_to_exit_with_zero_only_advises():
    assert hidden_failure("flake8 --exit-zero", "a.py:1:1: F401 'os' imported but unused\n") is None
