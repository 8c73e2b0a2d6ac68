"""What holds for a recording whichever runner it meets, and for a check's own JUnit XML."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from donegate.runners import RUNNERS
from donegate.runners.junit import read_junit
from donegate.runners.recording import Recording
from donegate.runners.roll_call import Case, RollCall, Status
from donegate.trajectory.shell.checks import checks_of, runner_of
from tests.runners.logs import failures_in
from tests.support import program
from tests.support.runners import bash, record, write


def suite(*names):
    return "<testsuite>" + "".join(f'<testcase classname="A" name="{name}"/>' for name in names) + "</testsuite>"


@pytest.mark.parametrize(
    "command",
    ["echo 'it'\"'\"'s'; echo e >&2; exit 7", "missing", "cd /; exec false", "cat <<E\n$0\nE", "if", "true # note"],
)
def test_a_command_without_a_runner_is_left_as_it_is(tmp_path, command):
    done, alone = record(tmp_path, command), bash(tmp_path, command)
    assert (done.exit_code, done.output, done.shown, done.call) == (alone.returncode, alone.stdout, alone.stdout, None)
    assert list(tmp_path.iterdir()) == []


def test_the_folder_is_made_only_if_needed_and_is_removed(tmp_path):
    assert Recording(["cargo", "ruff"]).wrap("cargo test") == "cargo test"
    assert Recording(["go"]).path is None
    recording = Recording(["pytest"])
    bash(tmp_path, recording.wrap("true"))
    assert Path(recording.path).exists()
    bash(tmp_path, recording.clean_up)
    assert not Path(recording.path).parent.exists()


@pytest.mark.parametrize("output", ["running 3 tests\nall good", "TAP version 13\nok 1 - adds\n1..1"])
def test_a_script_that_talks_like_a_runner_is_no_crashed_one(output):
    assert Recording(RUNNERS.names()).read(output, b"", "/work") is None


@pytest.mark.parametrize(
    "line", [b'{"runner": "pytest", "na', b"[" * 100_000, b"7", b"\xff", b'{"runner": []}'], ids=range(5)
)
def test_a_damaged_report_is_not_finished(line):
    began, ended = b'{"runner": "pytest", "began": true}\n', b'{"runner": "pytest", "finished": true}\n'
    assert Recording(["pytest"]).read("", began + ended, "/work").finished
    assert not Recording(["pytest"]).read("", began + ended + line, "/work").finished


@pytest.mark.parametrize(
    ("command", "file", "text"),
    [
        ("mypy --cache-dir=/dev/null a.py", "a.py", "total: int = 'none'"),
        ("ruff check --no-cache --isolated --select F", "a.py", "import os"),
        ("tsc --noEmit --lib es5 a.ts", "a.ts", "const total: number = 'none';"),
    ],
)
def test_complaints_of_a_runner_that_was_not_named(tmp_path, command, file, text):
    program(command.split()[0])
    done = record(tmp_path, command, {file: text}, runners=[])
    assert done.call == RollCall(complaints=(*failures_in(done.output),), finished=True, runners=(command.split()[0],))
    assert len(done.call.complaints) == 1


def test_only_the_reports_of_this_run_that_match_are_read(tmp_path):
    files = {"out/old.xml": suite("old"), "out/future.xml": suite("future"), "one": suite("one"), "two": suite("two")}
    write(tmp_path, files)
    os.utime(tmp_path / "out/future.xml", (2**32, 2**32))
    command = "mkdir -p 'out/a b/c' flat/deep; cp one out/1.xml; cp two 'out/a b/c/2.xml'; cp two flat/deep/3.xml; cd /"
    done = record(tmp_path, command, report=["out/**/*.xml", "./out/1.xml", "flat/*.xml"])
    assert ([case.name for case in done.call.cases], done.call.finished) == (["A.one", "A.two"], True)
    assert record(tmp_path, "true", report=["**/*.xml"]).call == RollCall(finished=False)


def test_with_its_own_report_a_check_is_left_alone_and_keeps_its_printed_names(tmp_path):
    test = """
import os, pytest
def test_alone(): assert "donegate-" not in os.environ.get("PYTHONPATH", "")
@pytest.mark.parametrize("n", [1, 2])
def test_each(n): assert n == 2
"""
    done = record(tmp_path, "pytest --junitxml=r.xml", {"test_a.py": test}, report=["r.xml"])
    assert done.statuses == {
        "test_a.test_alone": "PASSED",
        "test_a.test_each[1]": "FAILED",
        "test_a.test_each[2]": "PASSED",
    }
    assert (done.printed, done.call.finished) == (["test_a.py::test_each[1]"], True)
    assert not record(tmp_path, "pytest -x --junitxml=r.xml", report=["r.xml"]).call.finished


@pytest.mark.parametrize(
    ("name", "inside", "case"),
    [
        ("adds()", "", Case("p.A.adds()", Status.PASSED, "p.A", "adds")),
        ("adds(int)[2]", "<error/>", Case("p.A.adds(int)[2]", Status.FAILED, "p.A", "adds", "p.A.adds")),
        ("adds (slowly)", "<skipped/>", Case("p.A.adds (slowly)", Status.SKIPPED, "p.A", "adds (slowly)")),
        ("adds", "<flakyFailure/>", Case("p.A.adds", Status.PASSED, "p.A", "adds")),
        ("initializationError", "<failure/>", Case("p.A", Status.FAILED, "p.A")),
    ],
)
def test_junit_cases(name, inside, case):
    call = read_junit([f'<testsuite><testcase classname="p.A" name="{name}">{inside}</testcase></testsuite>'.encode()])
    assert (call.cases, call.finished) == ((case,), bool(case.title))


@pytest.mark.parametrize(
    "document",
    [
        "",
        "<html/>",
        suite("cut")[:-5],
        '<testsuite failures="1"><testcase name="a"/></testsuite>',
        '<?xml version="1.0" encoding="nonsense"?><testsuite/>',
        '<!DOCTYPE a [<!ENTITY b "c">]>' + suite("&b;"),
        "<testsuite>" * 100_000,
    ],
    ids=range(7),
)
def test_bad_xml_is_not_finished(document):
    assert not read_junit([suite("good").encode(), document.encode()]).finished


@pytest.mark.parametrize(
    ("command", "runner", "kinds"),
    [
        ("node --test", "node:test", ["test"]),
        ("node script.js", None, []),
        ("python manage.py test", "unittest", ["test"]),
        ("go vet ./...", "go", ["lint"]),
        ("cargo +nightly test --no-run", "cargo", ["build"]),
        ("cargo nextest run", None, ["test"]),
        ("vitest list", "vitest", []),
        ("./gradlew build", "gradle", ["build", "test"]),
        ("flake8", "flake8", ["lint"]),
    ],
)
def test_runners_are_recognised(command, runner, kinds):
    assert (runner_of(command.split()), checks_of(command.split())) == (runner, kinds)


def test_python_and_grep_give_each_configuration_file_to_the_same_runners():
    owners = {
        "tests/conftest.py": ["pytest"],
        "jest.config.mjs": ["jest"],
        "src/setupTests.ts": ["vitest", "jest"],
        ".mocharc.yml": ["mocha"],
        ".cargo/config.toml": ["cargo"],
        ".mvn/maven.config": ["maven"],
        "tsconfig.build.json": ["tsc"],
        "not_conftest.py": [],
    }
    for name in RUNNERS.names():
        assert RUNNERS[name].name == name
        pattern = f"(^|/)({RUNNERS[name].config_files or 'none'})$"
        grep = subprocess.run(["grep", "-E", pattern], input="\n".join(owners), capture_output=True, text=True)
        own = [path for path, names in owners.items() if name in names]
        assert (grep.stdout.split(), grep.stderr) == (own, "")
        assert [path for path in owners if re.search(pattern, path)] == own


ADDED = r"""
import re
from donegate.runners import Closing, Runner, Status, tally

class Shout(Runner):
    name = "shout"
    commands = ("shout run",)
    closings = (Closing(r"\d+ good, \d+ bad$", tally(ran="good bad", failed="bad")),)

    def parse(self, output):
        lines = re.findall(r"^(GOOD|BAD) (.+)", output, re.MULTILINE)
        return {test: Status.PASSED if word == "GOOD" else Status.FAILED for word, test in lines}

RUNNER = Shout()
"""
USES_IT = r"""
from donegate.runners import runner_named
from donegate.runners.recording import Recording
from donegate.trajectory.shell.checks import checks_of, runner_of

call = Recording(["shout"]).read("GOOD adds\nBAD breaks\n1 good, 1 bad", b"", "/work")
print(runner_named("shout").name, runner_of(["shout", "run"]), checks_of(["shout", "run"]), checks_of(["shout"]))
print(call.passes, call.failed[0].name, call.finished)
"""


def test_another_package_adds_a_runner(tmp_path):
    points = "[donegate.runners]\nshout = shout:RUNNER\n"
    write(tmp_path, {"shout.py": ADDED, "shout-1.dist-info/entry_points.txt": points})
    write(tmp_path, {"shout-1.dist-info/METADATA": "Name: shout\nVersion: 1\n"})
    done = subprocess.run([sys.executable, "-c", USES_IT], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "shout shout ['test'] []\n1 breaks True\n", done.stderr


def test_grading_a_row_imports_one_runner():
    code = "import sys; from donegate.runners import runner_named; runner_named('parse_log_flask'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert loaded & {type(runner).__module__ for runner in RUNNERS.all()} == {"donegate.runners.pytest"}
    assert "importlib.metadata" not in loaded


@pytest.mark.parametrize(
    "scrap", ["Tests:       1 failed, 2 passed, 3 total", "      Tests  1 failed | 2 passed (3)", " 2 pass\n 1 fail"]
)
def test_a_scrap_of_another_runners_summary_that_a_test_prints_is_no_run(scrap):
    heard = Recording(["unittest"], [], ()).read(f"{scrap}\n.\nRan 1 test in 0.001s\n\nOK\n", b"", "/workspace")
    assert (heard.finished, heard.runners) == (True, ("unittest",))
