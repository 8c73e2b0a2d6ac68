"""Roll calls of the real go, cargo, Maven and Gradle."""

import pytest

from donegate.runners.roll_call import Case, Status
from tests.support import program
from tests.support.runners import record

GO = {
    "go.mod": "module demo\ngo 1.21\n",
    "Makefile": "test:\n\tgo test -vet=off ./a\n\tgo test -vet=off ./b\n",
    "a/a_test.go": 'package a\nimport "testing"\nfunc TestSame(t *testing.T) { t.Log("a note") }\n',
    "b/b_test.go": """package b
import "testing"
func TestSame(t *testing.T) {
    t.Run("good one", func(t *testing.T) {})
    t.Run("bad", func(t *testing.T) { t.Error("why") })
}
func TestLater(t *testing.T) { t.Skip() }
""",
}


@pytest.mark.parametrize("command", ["go test -vet=off ./...", "go test -vet=off -json ./...", "make test"])
def test_go_names_every_test_with_its_package(tmp_path, command):
    program("go")
    done = record(tmp_path, command, GO)
    assert done.statuses == {
        "demo/a TestSame": "PASSED",
        "demo/b TestSame": "FAILED",
        "demo/b TestSame/good_one": "PASSED",
        "demo/b TestSame/bad": "FAILED",
        "demo/b TestLater": "SKIPPED",
    }
    bad = Case("demo/b TestSame/bad", Status.FAILED, "demo/b", "TestSame", "demo/b TestSame", "TestSame/bad")
    assert (done.case(bad.name), done.call.finished) == (bad, True)
    if "-json" not in command:
        assert "why" in done.shown and not any(noise in done.shown for noise in ("=== RUN", "PASS", "a note"))


def test_go_keeps_stored_flags_and_other_commands_stay_quiet(tmp_path):
    program("go")
    files = GO | {"env": "GOFLAGS=-run=Later\n", "main.go": "package main\nfunc main() {}\n"}
    done = record(tmp_path, "go build -o /dev/null . && go test -vet=off ./b", files, env={"GOENV": f"{tmp_path}/env"})
    assert done.statuses == {"demo/b TestLater": "SKIPPED"}
    assert done.shown.startswith("ok  \tdemo/b")


def test_go_with_a_broken_package_an_empty_main_and_failfast(tmp_path):
    program("go")
    files = GO | {
        "a/main_test.go": 'package a\nimport "testing"\nfunc TestMain(m *testing.M) {}\n',
        "c/c_test.go": "package c\nvar x = missing\n",
    }
    call = record(tmp_path, "go test -vet=off ./a ./c", files).call
    assert (call.cases, call.finished) == ((Case("demo/c", Status.FAILED, "demo/c"),), False)
    assert not record(tmp_path, "go test -vet=off -failfast ./b").call.finished


def test_a_run_that_a_go_test_starts_does_not_count(tmp_path):
    program("go")
    outer = """package c
import ("os"; "os/exec"; "testing")
func TestOuter(t *testing.T) { c := exec.Command("go", "test", "-vet=off", "../b"); c.Stdout = os.Stdout; c.Run() }
"""
    done = record(tmp_path, "go test -vet=off ./c", GO | {"c/c_test.go": outer})
    assert "TestLater" in done.output
    assert (done.statuses, done.call.finished) == ({"demo/c TestOuter": "PASSED"}, True)


CARGO = {
    "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
    "Makefile": "test:\n\tcargo test --offline\n",
    "src/lib.rs": """
/// ```
/// assert_eq!(demo::one(), 1);
/// ```
pub fn one() -> u8 { 1 }
#[test] fn adds() {}
#[test] fn breaks() { panic!() }
#[test] #[ignore] fn waits() {}
""",
    "tests/outer.rs": """
#[test] #[ignore] fn inner() { panic!() }
#[test] fn outer() { std::process::Command::new(std::env::current_exe().unwrap()).arg("--ignored").status().unwrap(); }
""",
}


def test_cargo(tmp_path):
    program("cargo")
    one_thread = {"RUST_TEST_THREADS": "1"}  # or a result may land in the middle of the inner run
    done = record(tmp_path, "cargo test --offline --no-fail-fast", CARGO, env=one_thread)
    assert done.statuses == {
        "adds": "PASSED",
        "breaks": "FAILED",
        "waits": "SKIPPED",
        "inner": "SKIPPED",
        "outer": "PASSED",
        "src/lib.rs - one": "PASSED",
    }
    assert (done.call.finished, done.call.unnamed_passes, done.case("outer").file) == (True, 0, "tests/outer.rs")

    quiet = record(tmp_path, "cargo test --offline --no-fail-fast -q", env=one_thread)
    assert (quiet.statuses, quiet.call.unnamed_passes, quiet.call.finished) == ({"breaks": "FAILED"}, 3, True)
    stopped = record(tmp_path, "make test")
    assert (stopped.printed, stopped.call.finished) == (["breaks"], False)
    exits = record(tmp_path, "cargo test --offline --tests", {"src/lib.rs": "#[test] fn a() { std::process::exit(0) }"})
    assert (exits.exit_code, exits.call.finished) == (0, False)
    broken = record(tmp_path, "cargo test --offline", {"src/lib.rs": "missing!();"})
    assert (broken.call.cases, broken.call.finished) == ((Case("demo", Status.FAILED, "demo"),), False)
