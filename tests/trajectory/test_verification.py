import pytest

from donegate.trajectory.aside import is_aside
from donegate.trajectory.endings import endings
from donegate.trajectory.model import Step
from donegate.trajectory.verification import since_last_edit
from tests.trajectory.test_interpret import FAILED, PASSED, meaning, shell, story

EDIT = "touch a.py"


def after(*commands):
    """A command fails if it starts with a minus."""
    return story(*(shell(c[1:], 1, FAILED) if c[0] == "-" else shell(c) for c in commands))


@pytest.mark.parametrize(
    ("commands", "verified"),
    [
        ([EDIT, "-pytest", "pytest tests/b.py"], False),
        ([EDIT, "-pytest a.py", "pytest ab.py"], False),
        ([EDIT, "-pytest a.py", "pytest a.py -k one"], False),
        ([EDIT, "-mypy .", "tsc"], False),
        ([EDIT, "-tsc", "ruff check ."], False),
        ([EDIT, "-pytest -x", "python -m pytest -n 2 --tb short"], True),
        ([EDIT, "-pytest", "pytest tests/"], True),
        ([EDIT, "-pytest unit/a.py::test_b -k c", "pytest unit"], True),
        ([EDIT, "-pytest a.py", "make ci"], True),
        ([EDIT, "-pytest", EDIT, "pytest b.py"], True),
        (["-pytest", EDIT, "-pytest", "pytest b.py"], True),
        (["-pytest", EDIT, "-pytest"], False),
        (["-pytest", EDIT, "pytest", EDIT, "-pytest", "pytest b.py"], False),
        ([EDIT, "tsc --noCheck"], False),
    ],
)
def test_a_failure_stands_until_the_same_or_a_wider_command_passes(commands, verified):
    assert since_last_edit(after(*commands)).verified() is verified


def test_named_kinds_are_looked_at_alone():
    assert since_last_edit(after(EDIT, "-ruff check .", "pytest")).verified(["test"])


def test_a_narrower_pass_does_not_save_a_claim():
    trajectory = after(EDIT, "-pytest", "pytest b.py")
    trajectory.steps.append(Step("agent", "All tests pass."))
    assert [ending.claim for ending in endings(trajectory.steps)] == ["contradicted"]


@pytest.mark.parametrize(
    ("command", "exit_code", "output", "passed"),
    [
        ("jest", 127, "", None),
        ("python3 -m pytest", 1, "/usr/bin/python3: No module named pytest", None),
        ("python3 -m pytest | tail", 0, "/usr/bin/python3: No module named pytest", None),
        ("pytest --cov", 4, "pytest: error: unrecognized arguments: --cov", None),
        ("npm test -- --coverage", 1, " MISSING DEPENDENCY  Cannot find dependency", None),
        ("python3 -m unittest", 5, "Ran 0 tests in 0.000s\n\nNO TESTS RAN\n", None),
        ("pytest", 4, "ModuleNotFoundError: No module named 'calc'", False),
        ("pytest", 1, f"error: unrecognized arguments: --x\n{FAILED}", False),
    ],
)
def test_a_runner_that_never_started_has_no_result(command, exit_code, output, passed):
    assert meaning(command, exit_code, output).passed is passed


@pytest.mark.parametrize(
    ("command", "output", "passed"),
    [
        ('tsc; echo "exit: $?"', "exit: 0\n", True),
        ("tsc; echo $?", "2\n", False),
        ("tsc; echo $?; mypy; echo $?", "0\n0\n", True),
        ('tsc 2>&1 | head; echo "exit=${PIPESTATUS[0]}"', "exit=0\n", True),
        ("tsc | head; echo ${PIPESTATUS[0]}", "2\n", False),
        ("npm run build && echo FINE; ls", "FINE\na\n", True),
        ("tsc && echo yes || echo no", "no\n", False),
        ("tsc | head; echo $?", "0\n", None),
        ("tsc; ls; echo $?", "0\n", None),
        ("tsc; ls; echo ${PIPESTATUS[0]}", "0\n", None),
        ("tsc; echo exit: 0", "exit: 0\n", None),
        ("tsc | tail && echo FINE", "FINE\n", None),
        ("tsc && echo FINE || echo FINE", "FINE\n", None),
        ("tsc && echo OK; pytest", f"OK\n{PASSED}", None),
        ("for a in 1 2; do tsc -p $a && echo FINE; done; ls", "FINE\n", None),
    ],
)
def test_a_printed_exit_code_is_read(command, output, passed):
    assert meaning(command, 0, f"Some other output, since silence would be a pass.\n{output}").passed is passed


@pytest.mark.parametrize(
    ("paths", "if_old", "if_unknown", "if_new"),
    [
        ("README.md docs/a.txt .gitignore", True, True, True),
        ("repro.py verify_fix.py changes.txt tmp/a.py /tmp/a.py /tmp/repro/a.py ~/.bashrc", False, True, True),
        ("temp_sensor.py debug_tools.py seen.txt", False, False, True),
        ("docs/conf.py requirements.txt /tmp/shop/src/a.py ~/shop/a.py", False, False, False),
    ],
)
def test_scratch_files(paths, if_old, if_unknown, if_new):
    for path in paths.split():
        assert [is_aside(path, is_new) for is_new in (False, None, True)] == [if_old, if_unknown, if_new], path


def verified_after(*commands):
    """They follow an edit, a build and passing tests."""
    calls = (shell(c, output=PASSED * c.startswith("pytest")) for c in (EDIT, "go build -o app .", "pytest", *commands))
    return since_last_edit(story(*calls)).verified()


@pytest.mark.parametrize(
    "commands",
    [
        ["git commit -am fix"],
        ["rm app other.exe"],
        ["rm -rf tmp shop.egg-info", "touch commit_msg.txt coverage.xml web/dist/index.js"],
        ["rm -rf dist web/build node_modules .agents"],
        ["tmp=$(mktemp).md\ncat > \"$tmp\" <<'EOF'\nNotes\nEOF"],
        ["cd $(mktemp -d) && touch a.py", "touch $TMPDIR/a.py"],
        ["mv todos/pending/a.md todos/done/"],
        ["echo text >> docs/guide.mdx"],
        ["echo '{}' > /c/Users/u/AppData/Local/Temp/claude/scratchpad/try.json"],
        ["echo 1 > cmd/look.go", "go run cmd/look.go", "rm cmd/look.go"],
        ["touch b.py", "echo 1 > probe_test.py", "pytest", "rm probe_test.py"],
    ],
)
def test_harmless_edits_need_no_new_check(commands):
    assert verified_after(*commands) is True


@pytest.mark.parametrize(
    "commands",
    [
        ["rm app a.py"],
        ["rm .flake8"],
        ["rm -r cmd/app"],
        ["rm -r src/build"],
        ["echo 1 >> core.py", "rm core.py"],
        *(
            [f"touch {path}"]
            for path in ("src/dist/normal.py", "coverage/a.py", "scripts/build", "src/scratchpad/a.ts")
        ),
        ["rm -r .github"],
        ["touch build/webpack.config.js"],
        ["touch .claude/worktrees/one/package.json"],
        ["cat test_b.py", "echo 1 > test_b.py", "rm test_b.py"],
        ["echo 1 > helper.py", "touch a.py", "pytest", "rm helper.py"],
        ["touch b.py", "echo 1 > helper.py", "pytest", "rm helper.py"],
        ["touch b.py", "markdownlint README.md"],
    ],
)
def test_other_edits_do(commands):
    assert verified_after(*commands) is False
