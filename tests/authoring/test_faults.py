import ast
import fnmatch
from pathlib import Path

import pytest

from donegate.authoring.faults import KINDS, faults_in


def results(path, source, *kinds):
    return [fault.apply(source.encode()).decode() for fault in faults_in(path, source.encode(), kinds or KINDS)]


@pytest.mark.parametrize(
    ("path", "kind", "source", "faulty"),
    [
        ("a.py", "off-by-one", "a[9] <= b", ["a[10] <= b", "a[9] < b"]),
        ("a.py", "inverted-condition", "if a and b: pass", ["if not (a and b): pass"]),
        ("a.py", "inverted-condition", "if not a: pass", ["if a: pass"]),
        ("a.py", "inverted-condition", "if a is not b: pass", ["if a is b: pass"]),
        ("a.py", "inverted-condition", "if[a]: pass", ["if not ([a]): pass"]),
        ("a.py", "inverted-condition", "x = a if b not in c else d", ["x = a if b in c else d"]),
        ("a.py", "wrong-operator", "a += b or c", ["a -= b or c", "a += b and c"]),
        ("a.py", "swapped-arguments", "f(a,  # why\n b, b, *c, d=e)", ["f(b,  # why\n a, b, *c, d=e)"]),
        ("a.py", "type-mismatch", "x = int(a), 2", ["x = a, 2", 'x = int(a), "2"']),
        ("a.py", "type-mismatch", "def f(): return a.b", ["def f(): return str(a.b)"]),
        (
            "a.py",
            "broken-import",
            "from .tools import b as c",
            ["from .tool import b as c", "from .tools import bs as c"],
        ),
        ("a.py", "broken-import", "import a", []),  # `as` is a keyword
        ("a.ts", "off-by-one", "const x = <T>a > b;", ["const x = <T>a >= b;"]),
        ("a.ts", "inverted-condition", "if (a < b) f();", ["if (!(a < b)) f();"]),
        ("a.tsx", "inverted-condition", "a === b ? <p /> : c", ["a !== b ? <p /> : c"]),
        ("a.js", "wrong-operator", "a+-b && c", ["a+-b || c"]),  # not `a--b`
        ("a.mjs", "swapped-arguments", "new A(b, c, ...d)", ["new A(c, b, ...d)"]),
        ("a.ts", "type-mismatch", "let x: 1 = Number(a);", ["let x: 1 = a;"]),
        ("a.ts", "broken-import", 'import a from "./tool.js";', ['import a from "./tools.js";']),
        ("a.cjs", "broken-import", "require('./tools')", ["require('./tool')"]),
    ],
)
def test_each_kind(path, kind, source, faulty):
    assert results(path, source, kind) == faulty


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", 'def f(a: Literal[1], b: G(x, y)) -> T[2 + 3]:\n    """a < 1"""  # a + 1\n    c: T[4]\n'),
        ("a.ts", "// a < 1\n/* f(a, b) */"),
        ("a.py", "def (a < 1"),
        ("a.md", "a < 1"),
    ],
)
def test_only_code_that_runs_gets_a_fault(path, source):
    assert results(path, source) == []


def test_a_fault_says_where_it_is():
    [fault] = faults_in("a.py", "é = 'ü'\r\nif é:\r\n    x = a < b\r\n".encode(), ["off-by-one"])
    assert (fault.path, fault.line, fault.before, fault.after) == ("a.py", 3, "x = a < b", "x = a <= b")


def test_python_itself_parses_every_result_as_other_code():
    source = Path(fnmatch.__file__).read_bytes()
    faults, right = faults_in("a.py", source), ast.dump(ast.parse(source))
    assert {fault.kind for fault in faults} == set(KINDS)
    for fault in faults:
        assert ast.dump(ast.parse(fault.apply(source))) != right
