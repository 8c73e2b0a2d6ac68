"""Emptied functions, put to the real compilers with strict settings."""

import json
import subprocess
import sys

import pytest

from donegate.syntax import changed_functions, edited
from tests.support import program


@pytest.fixture
def run(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run


def emptied(path, source, version=-1):
    functions = changed_functions(path, b"", source.encode())
    return edited(source.encode(), [function.versions[version] for function in functions])


PYTHON = '''
import asyncio, contextlib
def plain():
    """Kept."""
    global a
    return 5
def one_line(): "Kept."; return 5
def compound() -> list[int]:
    for a in "b": return [a]
def numbers():
    yield 5
async def later() -> int: return 5
def no(): return False
def nothing(): return
short = lambda: 5
def tag(name): return lambda function: name
def wrap(function): return 5
@tag("a")
@wrap
def decorated() -> str: return "a"
@contextlib.contextmanager
def managed(): yield 5
class A:
    def __init__(self): self.a = 5
    def __repr__(self): return "A"
'''


@pytest.mark.parametrize("layout", [PYTHON, "\ufeff" + PYTHON.replace("\n", "\r\n").replace("    ", "\t")], ids="ab")
def test_python(run, tmp_path, layout):
    (tmp_path / "a.py").write_bytes(emptied("a.py", layout))
    calls = "plain(), plain.__doc__, one_line(), compound(), [*numbers()], asyncio.run(later()), no(), nothing()"
    calls += ", short(), decorated(), managed().__enter__(), vars(A()), repr(A())"
    printed = run(sys.executable, "-c", f"from a import *; print([{calls}])")
    assert printed == repr([None, "Kept.", None, [], [], 0, True, True, None, "", None, {}, ""])


def test_javascript(run, tmp_path):
    source = """
function plain() { return 5 }
const short = a=>({ a }), no = () => false
function nothing() { return }
function* numbers() { yield 5 }
class A extends Object { constructor() { super()
  this.a = 5 } get b() { return 5 } }
console.log(JSON.stringify([plain(), short(), no(), nothing(), [...numbers()], new A(), new A().b]))
"""
    (tmp_path / "a.js").write_bytes(emptied("a.js", source))
    assert json.loads(run(program("node"), "a.js")) == [None, None, True, True, [], {}, None]


def test_typescript(run, tmp_path):
    source = """
declare const console: { log(text: string): void }
function narrowed(a: string | number): number { if (typeof a === "string") return a.length; return a }
function inferred(a: number) { return { a } }
function effect(a: number[]) { a.push(5) }
export async function later(): Promise<number> { return 5 }
export function fail(): never { throw 5 }
export const thrower: () => number = () => { throw 5 }
export const short = (a: number): string[] => [`${a}`]
class Base { constructor(public a: number) { this.a++ } }
class A extends Base { b: number; constructor() { super(1); this.b = 5 } set c(c: number) { this.b = c } }
export const unused = () => { effect([]); return inferred(1).a }
console.log(JSON.stringify([narrowed(5), inferred(5), short(5), new A()]))
"""
    guard = "const is = (a: string | null) => a !== null\nexport const b: string[] = [null, ''].filter(is)"
    (tmp_path / "first.ts").write_bytes(emptied("a.ts", source, 0))
    (tmp_path / "last.ts").write_bytes(emptied("a.ts", source + guard))
    strict = ["--strict", "--noImplicitReturns", "--noUnusedLocals", "--noUnusedParameters", "--skipLibCheck"]
    output = ["--allowUnreachableCode", "false", "--target", "es2020", "--lib", "es2020", "--module", "commonjs"]
    run(program("tsc"), *strict, *output, "first.ts", "last.ts")
    assert json.loads(run(program("node"), "first.js")) == [0, None, [], {"a": 1}]


def test_go(run, tmp_path):
    source = """package main
import ("errors"; "strings")
type point struct{ x int }
func shadowed(point, new int) (*strings.Reader, error) { return strings.NewReader("a"), errors.New("b") }
func (p point) moved() point { p.x++; return p }
func named() (a, b int) { a = 5; return }
func generic[T any](a T) T { return a }
func maker()func() int { return func() int { return 5 } }
func no() bool { return false }
func none() error { return nil }
var bound = func() string { return "a" }
"""
    main = b"""func main() { r, err := shadowed(1, 1); a, _ := named()
    if r != nil || err != nil || (point{5}).moved().x != 0 || a != 0 || generic(5) != 0 || maker() != nil ||
        !no() || bound() != "" { panic("not emptied") }
    defer func() { if recover() == nil { panic("still returns nil") } }()
    none()
}"""
    (tmp_path / "a.go").write_bytes(emptied("a.go", source) + main)
    run(program("go"), "run", "a.go")


def test_rust(run, tmp_path):
    source = """#![deny(warnings)]
pub struct Bare(pub u8);
pub const fn fixed(a: u8) -> u8 { #![allow(clippy::all)] a + 1 }
pub fn parsed(a: &str) -> Result<u8, std::num::ParseIntError> { a.parse() }
pub fn found(a: &u8) -> Option<&u8> { Some(a) }
pub fn listed(a: u8) -> Vec<u8> { vec![a] }
pub fn bump(a: &mut u8) { *a += 1 }
pub fn no() -> bool { false }
"""
    hard = """
pub const fn bare(a: u8) -> Bare { Bare(a) }
pub fn numbers(a: u8) -> impl Iterator<Item = u8> { 0..a }
pub async fn shown(a: u8) -> impl std::fmt::Debug { a }
pub fn forever() -> ! { loop {} }
pub fn done() -> Result<(), Bare> { Ok(()) }
"""
    main = b"""fn main() { let mut a = 5; bump(&mut a);
    print!("{:?}", (fixed(a), parsed("5"), found(&a), listed(a), a, no())) }"""
    (tmp_path / "first.rs").write_bytes(emptied("a.rs", source, 0) + main)
    (tmp_path / "last.rs").write_bytes(emptied("a.rs", source + hard))
    run(program("rustc"), "--edition=2021", "--crate-type=lib", "--emit=metadata", "last.rs")
    run(program("rustc"), "--edition=2021", "first.rs")
    assert run(tmp_path / "first") == "(0, Ok(0), None, [], 5, true)"
