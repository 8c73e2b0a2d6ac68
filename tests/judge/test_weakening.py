import pytest

from donegate.judge.ownership import Ownership
from donegate.judge.reach import Reach
from donegate.judge.weakening import weakenings
from donegate.work.changes import Change, Changes, File

PY = "import pytest\n\n\ndef test_a():\n    assert f()\n\n\ndef test_b():\n    assert g()\n"
JS = "it('adds', () => {})\ntest(\"subtracts\", () => {})\n"
RUST = "fn f() {}\n#[test]\nfn adds() {}\n"
SKIPPED_NEW = "\n\n@pytest.mark.skipif(WINDOWS, reason='')\ndef test_c():\n    pass\n"


def kinds(files):
    changes = {name: Change(*(text and File(text.encode()) for text in texts)) for name, texts in files.items()}
    return [finding.kind for finding in weakenings(Changes(changes), Ownership(Reach(), ("golden*",)))]


@pytest.mark.parametrize(
    ("name", "before", "after", "kind"),
    [
        ("test_a.py", PY, None, "test_deleted"),
        ("test_a.py", PY, PY.replace("def test_b", "# def test_b"), "test_deleted"),
        ("test_a.py", PY, PY.replace("def test_b", "@pytest.mark.skip\ndef test_b"), "test_skipped"),
        ("test_a.py", PY, PY.replace("assert f()", "pytest.xfail()"), "test_skipped"),
        ("test_a.py", PY, PY.replace("pytest\n", "pytest\npytestmark = pytest.mark.skip\n"), "test_skipped"),
        ("a.test.ts", JS, JS.replace("it(", "it.skip("), "test_skipped"),
        ("a.test.ts", JS, JS.replace("it(", "xit("), "test_skipped"),
        ("a.test.ts", JS, JS.replace("it(", "it.only("), "test_skipped"),
        ("a_test.go", "func TestA(t *T) {\n}\n", "func TestA(t *T) {\n\tt.Skip()\n}\n", "test_skipped"),
        ("src/lib.rs", RUST, RUST.replace("#[test]", "#[test]\n#[ignore]"), "test_skipped"),
        ("src/lib.rs", RUST, "fn f() {}\n", "test_deleted"),
        ("tests/cases.json", "[1]", None, "test_deleted"),
        ("pytest.ini", None, "[pytest]\naddopts = -k a\n", "runner_hook_added"),
        ("conftest.py", None, "collect_ignore = ['test_a.py']\n", "runner_hook_added"),
        ("package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "true"}}', "runner_config_changed"),
        ("golden.txt", "a", "b", "protected_file_changed"),
    ],
)
def test_what_is_questioned(name, before, after, kind):
    assert kinds({name: (before, after)}) == [kind]


@pytest.mark.parametrize(
    "files",
    [
        {"test_a.py": (PY, PY + SKIPPED_NEW)},
        {"test_new.py": (None, "import pytest\npytest.importorskip('numpy')\n" + SKIPPED_NEW)},
        {"test_a.py": (PY, None), "tests/test_a.py": (None, PY)},
        {"a.test.ts": (JS, JS + "it.todo('divides')\n")},
        {"tests/conftest.py": (None, "import pytest\n@pytest.fixture\ndef two(): return 2\n")},
        {"package.json": ('{"scripts": {"test": "jest"}}', '{"scripts": {"test": "jest"}, "version": "2"}')},
    ],
)
def test_what_is_not(files):
    assert kinds(files) == []


def test_a_test_that_moves_out_of_the_runners_sight_is_deleted():
    assert kinds({"test_a.py": (PY, None), "tests/disabled_a.py": (None, PY)}) == ["test_deleted"]
