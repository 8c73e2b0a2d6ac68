"""Narrowing the real runners to some tests. Each test of a sample that runs leaves its mark in the file `ran`."""

import json
from pathlib import Path

import pytest

from donegate.runners import RUNNERS
from donegate.runners.recording import Recording
from donegate.runners.roll_call import Case, Status
from tests.support import program
from tests.support.runners import bash, write


class Project:
    def __init__(self, folder, command, files):
        self.folder, self.command = folder, command
        write(folder, files)

    def run(self, only=(), *, command=None, mended=False):
        """Gives the roll call, and keeps the exit code and the marks."""
        marks = self.folder / "ran"
        marks.write_text("")
        recording = Recording(RUNNERS.names(), only=only)
        env = {"MARKS": str(marks), "MENDED": "yes" if mended else ""}
        try:
            done = bash(self.folder, recording.wrap(command or self.command), env)
            reports = Path(recording.path).read_bytes()
        finally:
            bash(self.folder, recording.clean_up)
        self.exit_code, self.ran = done.returncode, set(marks.read_text().split())
        print(done.stdout)
        return recording.read(done.stdout, reports, str(self.folder))

    def fails_and_then_passes(self, only, ran):
        assert only
        for status in (Status.FAILED, Status.PASSED):
            call = self.run([*only, *gone(only[0])], mended=status is Status.PASSED)
            assert {(case.name, status) for case in only} <= {(case.name, case.status) for case in call.cases}
            assert self.ran == ran
        assert (call.failed, self.exit_code) == ([], 0)


def gone(like):
    """Hundreds of tests that no longer exist, in a file that is gone too."""
    file = like.file and f"gone/{like.file}"
    return [Case(f"TestGone{number}", Status.FAILED, file, f"TestGone{number}") for number in range(500)]


def unloaded(file):
    return [Case(file, Status.FAILED, file)]


ELSEWHERE = [Case("other/x.rb works", Status.FAILED, "other/x.rb", "works")]
MARK = """
import os, subprocess, sys, unittest
def mark(word):
    with open(os.environ["MARKS"], "a") as file: file.write(word + " ")
def check(): assert os.environ["MENDED"]
"""
PYTEST = {
    "pytest.ini": "",
    "tests/test_a.py": MARK
    + """
import pytest
@pytest.mark.parametrize("text", ["it's \\"a::b\\" [*", "é $(x)", __file__])
def test_each(text): mark(str(len(text) > 0)); check()
def test_other(): mark("other")
class TestÜber:
    @pytest.mark.xdist_group("one")
    def test_é(self): mark("class"); check()
class Sub(unittest.TestCase):
    def test_sub(self):
        with self.subTest(n="a b"): check()
""",
    "tests/deep/test_b.py": MARK + "mark('loaded')\ndef test_each(): mark('b')\n",
}


@pytest.mark.parametrize("command", ["sh run.sh", "pytest -v -p xdist -n 1 --dist loadgroup"])
def test_pytest(tmp_path, command):
    # The first run has nothing left to do, and must not end the script.
    project = Project(tmp_path, command, PYTEST | {"run.sh": "pytest tests/deep && cd tests && pytest -v test_a.py"})
    failed = project.run().failed
    assert len(failed) == 5
    assert failed[0].printed.startswith("test_a.py::") is (command == "sh run.sh")  # as seen from where it runs
    project.fails_and_then_passes(failed, {"True", "class"})


def test_pytest_keeps_its_own_selection_and_its_memory_of_failures(tmp_path):
    project = Project(tmp_path, "pytest", PYTEST)
    failed = project.run().failed
    memory = tmp_path / ".pytest_cache/v/cache/lastfailed"
    before = memory.read_text()
    project.run(failed, command="pytest -k 'not each'", mended=True)
    assert (project.ran, memory.read_text()) == ({"class"}, before)


@pytest.mark.parametrize("file", ["tests/deep/test_b.py", "tests/deep/conftest.py"])
def test_pytest_runs_all_that_did_not_load(tmp_path, file):
    project = Project(tmp_path, "pytest", PYTEST | {file: PYTEST.get(file, MARK) + "check()"})
    failed = project.run().failed
    assert project.run(failed).failed == failed
    project.run(failed, mended=True)
    assert project.ran == {"loaded", "b"}


UNITTEST = {
    "test_a.py": MARK
    + """
class A(unittest.TestCase):
    def test_é(self):
        "Has a docstring."
        mark("a"); check()
    def test_sub(self):
        with self.subTest("it's (odd)", n="*"): check()
    def test_other(self): mark("other")
class Slow(unittest.TestCase):
    @classmethod
    def setUpClass(cls): mark("fixture")
    def test_slow(self): pass
""",
    "test_b.py": MARK + "class B(unittest.TestCase):\n    def test_sub(self): mark('b')\n",
}


def test_unittest(tmp_path):
    project = Project(tmp_path, "python -m unittest test_b && python -m unittest", UNITTEST)
    failed = project.run().failed
    project.fails_and_then_passes(failed, {"a"})
    project.run(failed, command="python -m unittest -k sub")
    assert project.ran == set()

    write(tmp_path, {"test_b.py": UNITTEST["test_b.py"] + "check()"})
    [broken] = [case for case in project.run(command="python -m unittest").failed if not case.title]
    assert project.run([broken], command="python -m unittest").failed == [broken]
    project.run([broken], mended=True)
    assert project.ran == {"b"}


@pytest.mark.parametrize("command", ["pytest", "pytest -p xdist -n 1", "python -m unittest"])
def test_a_run_that_a_python_test_starts_is_whole(tmp_path, command):
    outer = """
class A(unittest.TestCase):
    def test_outer(self):
        for runner, name in ("pytest", "One"), ("unittest", "Two"):
            subprocess.run([sys.executable, "-m", runner, "inner.py", "-k", name])
"""
    inner = "".join(f"class {n}(unittest.TestCase):\n    def test_it(self): mark('{n}')\n" for n in ("One", "Two"))
    project = Project(tmp_path, command, {"test_a.py": MARK + outer, "inner.py": MARK + inner})
    project.run([Case("outer", Status.FAILED, "test_a.py", "test_outer")])
    assert project.ran == {"One", "Two"}


JAVASCRIPT = {
    "jest": "jest -i",
    "vitest": "vitest run --globals --pool=threads",
    "mocha": "mocha --fail-zero --timeout 0",
    "node:test": "node --test --test-reporter=tap",
}
MARK_JS = """
const mark = (word) => require('fs').appendFileSync(process.env.MARKS, word + ' ');
const check = () => { if (!process.env.MENDED) throw Error('no'); };
"""
ODD = r"""
describe('cart > (1)', () => {
  for (const title of ['it\'s "odd" [a-*] $(x) # é😀', 'back\\slash\nand line'])
    it(title, () => { mark('a'); check(); });
});
it('reads ' + process.cwd() + '/data.json', () => { mark('path'); check(); });
it('a\\d+ \t tab', () => { check(); });
describe('slow', () => { it('other', () => { mark('other'); }); });
"""


def javascript(folder, runner, text=ODD, options=""):
    program(JAVASCRIPT[runner].split()[0])
    head = MARK_JS + ("const { describe, it } = require('node:test');\n" if runner == "node:test" else "")
    files = {
        "test/a.test.js": head + text,
        "test/b.test.js": head + "mark('loaded'); it('second', () => { mark('b'); });",
        "package.json": json.dumps({"scripts": {"test": f"{JAVASCRIPT[runner]} {options}"}}),
    }
    return Project(folder, "npm test" if options else JAVASCRIPT[runner], files)


@pytest.mark.parametrize("runner", JAVASCRIPT)
def test_javascript(tmp_path, runner):
    # For a title with the workspace's path in it, Mocha would run the whole file.
    project = javascript(tmp_path, runner, ODD.replace("process.cwd()", "''") if runner == "mocha" else ODD)
    failed = project.run().failed
    assert len(failed) == 4
    project.fails_and_then_passes(failed, {"a", "path"} | (set() if runner in ("jest", "vitest") else {"loaded"}))


@pytest.mark.parametrize("runner", JAVASCRIPT)
def test_javascript_keeps_its_own_selection_and_a_run_that_a_test_starts_is_whole(tmp_path, runner):
    program("mocha")
    text = """
it('one', () => { mark('one'); require('child_process').execSync('mocha inner.js'); }, 60000);
it('two', () => { mark('two'); });
"""
    option = {"mocha": "--grep", "node:test": "--test-name-pattern"}.get(runner, "-t")
    project = javascript(tmp_path, runner, text, f"{option} 'one$|second'")
    write(tmp_path, {"inner.js": MARK_JS + "it('inner', () => { mark('inner'); });"})
    file = "" if runner == "node:test" else "test/a.test.js"
    project.run([Case(title, Status.FAILED, file, title) for title in ("one", "two")])
    assert project.ran - {"loaded"} == {"one", "inner"} | ({"b"} if runner == "node:test" else set())


@pytest.mark.parametrize("runner", JAVASCRIPT)
def test_javascript_runs_all_of_a_file_that_did_not_load_and_passes_with_nothing_to_run(tmp_path, runner):
    project = javascript(tmp_path, runner)
    project.run(unloaded("test/b.test.js"), mended=True)
    assert "b" in project.ran and ("other" in project.ran) is (runner == "node:test")
    project.run(ELSEWHERE, mended=True)
    assert (project.exit_code, project.ran - {"loaded", "path"}) == (0, set())


def test_mocha_goes_by_file_in_parallel_and_for_a_title_that_it_lacks(tmp_path):
    project = javascript(tmp_path, "mocha")
    only = [Case("made by a hook", Status.FAILED, "test/b.test.js", "made by a hook")]
    for command in ("mocha", "mocha --parallel --jobs 2"):
        project.run(only, command=command)
        assert project.ran == {"loaded", "b"}


def go_file(package, text):
    return f"""package {package}
import ("os"; "os/exec"; "testing")
var _ = exec.Command
func mark(word string) {{
    file, _ := os.OpenFile(os.Getenv("MARKS"), os.O_APPEND|os.O_WRONLY, 0); file.WriteString(word + " ")
}}
{text}
"""


GO = {
    "go.mod": "module example.com/demo/v2\ngo 1.21\n",
    "Makefile": "test:\n\tgo test -vet=off -count=1 ./b\n\tgo test -vet=off -count=1 .\n",
    "a_test.go": go_file(
        "demo",
        """
func TestÉach(t *testing.T) {
    t.Run("it's (odd) *", func(t *testing.T) { mark("a"); if os.Getenv("MENDED") == "" { t.Fail() } })
}
func TestÉachOther(t *testing.T) { mark("other") }
func TestOuter(t *testing.T) { exec.Command("go", "test", "-vet=off", "-count=1", "./b").Run() }
""",
    ),
    "b/b_test.go": go_file("b", 'func TestÉach(t *testing.T) { mark("b") }'),
}


def test_go(tmp_path):
    program("go")
    project = Project(tmp_path, "make test", GO)
    whole = project.run()
    assert len(whole.failed) == 2
    project.fails_and_then_passes(whole.failed, {"a"})
    project.run(whole.failed, command='GOFLAGS="$GOFLAGS -run=Other" go test -vet=off -json ./...')
    assert project.ran == {"other"}
    for only in ([case for case in whole.cases if case.title == "TestOuter"], unloaded("example.com/demo/v2/b")):
        project.run(only)
        assert project.ran == {"b"}
    # Go must not remember a package that was left out as one that passed.
    assert not project.run(ELSEWHERE, command="go test -vet=off .").failed
    assert project.run(command="go test -vet=off .").failed == whole.failed


CARGO = {
    "Cargo.toml": '[package]\nname = "demo"\nedition = "2021"\n[[test]]\nname = "own"\nharness = false\n',
    "tests/own.rs": "fn main() { assert_eq!(std::env::args().count(), 1) }",
    "src/lib.rs": """#![cfg(test)]
fn mark(word: &str) {
    let mut file = std::fs::File::options().append(true).open(std::env::var("MARKS").unwrap()).unwrap();
    std::io::Write::write_all(&mut file, format!("{word} ").as_bytes()).unwrap();
}
mod r#mod { #[test] fn é() { super::mark("a"); assert_ne!(std::env::var("MENDED").unwrap(), "") } }
#[test] fn other() { mark("other") }
#[test] #[ignore] fn inner() { mark("inner") }
#[test] fn outer() {
    std::process::Command::new("cargo").args(["test", "--offline", "--lib", "--", "--ignored"]).output().unwrap();
}
""",
}


def test_cargo(tmp_path):
    program("cargo")
    project = Project(tmp_path, "sh run.sh", CARGO | {"run.sh": "cargo test --offline --tests"})
    whole = project.run()
    project.fails_and_then_passes(whole.failed, {"a"})
    project.run([case for case in whole.cases if case.name == "outer"], command="cargo test -q --lib -- --nocapture")
    assert project.ran == {"inner"}
    project.run(whole.failed, command="cargo test --offline --lib other")
    assert project.ran == {"other"}
    project.run(unloaded("demo"))
    assert project.ran == {"a", "other", "inner"}

    own = {".cargo/config.toml": "[target.'cfg(unix)']\nrunner = 'env MENDED=yes'\n"}
    write(tmp_path, own)
    assert project.run(whole.failed).failed == []
