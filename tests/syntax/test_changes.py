import pytest

from donegate.syntax import Edit, changed_functions, edited, is_readable, means_the_same, with_tests_of

SAME = [
    ("a.py", "", '"""About."""\n# Nothing yet.\n'),
    (
        "a.py",
        "def f(a):\n    return g(a, 'x')\n",
        '\ufeffdef f(a,):\r\n\t"Why."\r\n\treturn (g(\r\na, "x",))  # how\r\n',
    ),
    ("a.py", "def f(a, b=1, *c): pass", "from typing import Any\ndef f(a: Any, b: int = 1, *c: str) -> None: ..."),
    ("a.py", "a = 1, 0xFF; b = f'{a}'", 'if TYPE_CHECKING:\n    import c\na = (1, 0xff)\nb = f"{a}"\n'),
    ("a.js", "const f = x => [x, 'it\\'s']", '\ufeff/** Why. */\r\nconst f = (x) => ([x, "it\'s",]);'),
    ("a.jsx", "x = <a>one two</a>", "x = (\n  <a>\n    {/* why */}\n    one\n    two\n  </a>\n)"),
    ("a.ts", "function f(a, b) { return g(a) }", "function f<T>(a: T, b?: U): V { return g<T>(<T>a! as W) }"),
    ("a.ts", "", "import type { A } from 'a'\nexport interface B {}\nexport type C = A\ndeclare const d: C"),
    ("a.ts", "class A { a = 1 }", "class A implements B { private readonly a?: number = 1 }"),
    ("a.d.ts", "", "export const a: number"),
    ("a.ts", "f()", "f()\nif (import.meta.vitest) { it('a', g) }"),
    (
        "a.go",
        "package a\nfunc F() { g(1); h() }",
        "package a\r\n// F.\r\nfunc F() {\r\n\tg(\r\n(1),\r\n)\r\n\th()\r\n}\r\n",
    ),
    ("doc.go", "", "// Package a.\npackage a\n"),
    (
        "a.rs",
        "fn f() { g!(1, 2) }",
        "/// Why.\n#[allow(unused)]\nfn f() {\n    g!(1, 2,)\n}\n#[tokio::test]\nasync fn t() {}",
    ),
    ("a.rs", "", "#[cfg(all(test, unix))]\n// why\nmod tests { fn helper() {} }"),
]
DIFFERENT = [
    ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
    ("a.py", "a[1]", "a[1,]"),
    ("a.py", "a = (1)", "a = (1,)"),
    ("a.py", "a = (b + c) * d", "a = b + c * d"),
    ("a.py", "a = '\\n'", "a = r'\\n'"),
    ("a.py", "a = f'x\\n{b:3}'", "a = f'y\\n{b:3}'"),
    ("a.py", "a = f'{b:3}'", "a = f'{b:4}'"),
    ("a.py", "class A:\n    b: int", "class A:\n    b: str"),
    ("a.js", "a = [1, 2]", "a = [1, , 2]"),
    ("a.js", "a = `x ${b}`", "a = `x  ${b}`"),
    ("a.js", "function f() { return 1 }", "function f() { return\n1 }"),
    ("a.js", "for (a;;) {}", "for (;a;) {}"),
    ("a.js", "(a?.b).c", "a?.b.c"),
    ("a.js", "if (a); b()", "if (a) b()"),
    ("a.jsx", "<a>b {c}</a>", "<a>b{c}</a>"),
    ("a.ts", "class A { constructor(b) {} }", "class A { constructor(private b) {} }"),
    ("a.ts", "enum A { B }", "enum A { C }"),
    ("a.go", "package a\nvar b string", "package a\n//go:embed b\nvar b string"),
    ("a.go", "//go:build linux\npackage a\nvar b int", "//go:build js\npackage a\nvar b int"),
    ("a.go", 'package a\n// int b = 1;\nimport "C"', 'package a\n// int b = 2;\nimport "C"'),
    ("a.rs", "fn f() { g() }", "fn f() { g(); }"),
    ("a.rs", "m!((1));", "m!((1,));"),
    ("a.rs", "", "#[cfg(not(test))]\nfn f() {}"),
    ("a.rs", "", "#[cfg(any(test, unix))]\nfn f() {}"),
    ("a.rb", "a", "a # b"),
]


@pytest.mark.parametrize(("path", "before", "after"), SAME)
def test_what_never_runs_makes_no_difference(path, before, after):
    assert means_the_same(path, before.encode(), after.encode())


@pytest.mark.parametrize(("path", "before", "after"), DIFFERENT)
def test_what_looks_like_layout_can_carry_meaning(path, before, after):
    assert not means_the_same(path, before.encode(), after.encode())


def names(path, before, after):
    return [(found.name, found.line) for found in changed_functions(path, before.encode(), after.encode())]


@pytest.mark.parametrize(
    ("path", "owner"),
    [
        ("a.py", "class %s:\n    def f(self): return lambda: %d\n"),
        ("a.ts", "class %s {\n f() { function g() { return %d } } }\n"),
        ("a.js", "const %s = {\n f: () => %d }\n"),
        ("a.go", "\nfunc (%s) f() int { return %d }\n"),
        ("a.rs", "impl %s {\n fn f() -> u8 { %d } }\n"),
    ],
)
def test_methods_of_one_name_are_told_apart_and_may_move(path, owner):
    before = owner % ("A", 1) + owner % ("B", 2)
    assert names(path, before, owner % ("B", 2) + owner % ("A", 1)) == []
    assert names(path, before, owner % ("A", 1) + owner % ("B", 1)) == [("f", 4)]


def test_declarations_are_left_out():
    source = """
class A(Protocol):
    def member(self): ...
    def inherited(self): return 1
class B:
    @abc.abstractmethod
    def abstract(self): return 1
    @overload
    def overloaded(self): ...
if TYPE_CHECKING:
    def typed(): ...
else:
    def real(): ...
"""
    assert names("a.py", "", source) == [("inherited", 4), ("real", 13)]
    assert names("a.rs", "", "trait A { fn a(); fn b() {} }\n#[cfg(test)]\nmod t { fn c() {} }") == [("b", 1)]
    assert names("a.ts", "", "abstract class A { abstract a(): void; b(): void; b() {} }") == [("b", 1)]


def test_javascript_has_many_ways_to_name_a_function():
    source = """
(function wrapper() { function a() {} })();
exports.b = async function () {};
module.exports = function c() {};
x = { 'd': (() => {}), get e() {} };
class K { #f = () => {} }
const y = memo(function g() {});
export default () => {};
"""
    assert [name for name, _ in names("a.js", "", source)] == ["a", "b", "c", "d", "e", "#f", "g", "default"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", b'def f():\n    "Why."\n    pass'),
        ("a.js", b"function f() { /* later */ }"),
        ("a.go", b"package a\nfunc f() {\n// later\n}"),
        ("a.rs", b"fn f() { /* later */ }"),
    ],
)
def test_an_empty_function_has_no_versions(path, source):
    assert [found.versions for found in changed_functions(path, b"", source)] == [()]


def test_deep_nesting_and_bytes_that_are_not_utf_8():
    source = b"# caf\xe9\ndef f():\n    return '\xe9'" + b" + a" * 5000
    assert [found.name for found in changed_functions("a.py", source.replace(b"\xe9", b"\xe8"), source)] == ["f"]
    assert names("a.js", "", "x = " + "[" * 3000 + "{ f() {} }" + "]" * 3000) == [("f", 1)]


def test_a_small_gap_in_the_grammar_is_tolerated():
    assert not is_readable("a.rb", b"")
    assert not is_readable("a.py", b"def f(:\n    pass\n")
    assert is_readable("a.ts", b"interface A {\n  <T>(a: T): B<T>\n  <T>(a: T, b: T): B<T>\n}\n")
    source = b"a = 1\n" * 40 + b"b = c $ d\n"
    assert is_readable("a.py", source)
    assert not means_the_same("a.py", source, source.replace(b"$", b"?"))


def test_edits_must_not_overlap():
    assert edited(b"abcd", [Edit(3, 3, b"-"), Edit(0, 2, b"x")]) == b"xc-d"
    with pytest.raises(ValueError, match="overlap"):
        edited(b"abcd", [Edit(1, 1, b"-"), Edit(0, 2, b"x")])


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("a.rs", "fn f() { CODE } #[cfg(test)] mod tests { fn t() { TEST } }"),
        ("a.rs", "pub mod a { fn f() { CODE } #[test] fn t() { TEST } } fn g() {}"),
        ("a.ts", "f(CODE); if (import.meta.vitest) { it(TEST) }"),
        ("a.py", "class A:\n    def f():\n        '>>> TEST'\n        return CODE"),
    ],
)
def test_the_later_tests_take_the_place_of_the_earlier(path, template):
    def source(code, test):
        return template.replace("CODE", code).replace("TEST", test).encode()

    assert with_tests_of(path, source("1", "3"), source("2", "4")).split() == source("1", "4").split()
    assert with_tests_of(path, source("1", "3"), source("2", "3")) == source("1", "3")


def test_tests_get_a_place_where_there_was_none():
    after = b"mod a { fn f() {} #[test] fn t() {} }"
    assert with_tests_of("a.rs", b"", after).split() == b"mod a { #[test] fn t() {} }".split()
    assert (
        with_tests_of("a.py", b"def f(): return 1", b"def f():\n '>>> 3'\n return 2") == b"def f(): '>>> 3'; return 1"
    )
