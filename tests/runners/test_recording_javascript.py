"""Roll calls of the real Jest, Vitest, Mocha and node:test."""

import json

import pytest

from donegate.runners.roll_call import Status
from tests.runners.logs import failures_in
from tests.support import program
from tests.support.runners import record

COMMANDS = {
    "jest": "jest -i",
    "vitest": "vitest run --globals --pool=threads",
    "mocha": "mocha",
    "node:test": "node --test --test-reporter=tap",
    "spec": "node --test --test-reporter=spec",
}
TESTS = """
describe('cart', () => {
  it('adds # 1', () => {});
  it('breaks', () => { throw new Error('no'); });
  it.skip('waits', () => {});
});
it('stands alone', () => { console.log('ok 9 - printed'); });
"""
FILE = "test/a.test.js"


def run(folder, runner, text, options="", *, command="{}", more=None, env=None):
    program(COMMANDS[runner].split()[0])
    head = "const { describe, it } = require('node:test');\n" if runner in ("node:test", "spec") else ""
    line = f"{COMMANDS[runner]} {options}"
    files = {FILE: head + text, "package.json": json.dumps({"scripts": {"test": line}})}
    return record(folder, command.replace("{}", line), files | (more or {}), env=env)


def by_title(done):
    return {case.title: case.status.name for case in done.call.cases}


@pytest.mark.parametrize("runner", COMMANDS)
def test_every_test_is_named_behind_npm(tmp_path, runner):
    done = run(tmp_path, runner, TESTS, command="npm test")
    assert by_title(done) == {"adds # 1": "PASSED", "breaks": "FAILED", "waits": "SKIPPED", "stands alone": "PASSED"}
    assert (done.exit_code, done.call.finished, done.call.unnamed_passes) == (1, True, 0)
    assert done.call.runners == ("node:test" if runner == "spec" else runner,)
    assert done.printed == failures_in(done.output)
    assert {case.file for case in done.call.cases} == {"" if runner in ("node:test", "spec") else FILE}
    assert "/tmp/donegate-" not in done.shown


@pytest.mark.parametrize(
    ("runner", "printed"),
    [("jest", "cart › breaks"), ("vitest", f"{FILE} > cart > breaks"), ("mocha", "cart breaks")],  # noqa: RUF001
)
def test_the_log_is_read_where_a_script_replaces_node_options(tmp_path, runner, printed):
    more = {"run.sh": f"NODE_OPTIONS=--no-warnings {COMMANDS[runner]}"}
    done = run(tmp_path, runner, TESTS, command="sh run.sh", more=more)
    assert (done.printed, done.call.passes, done.call.finished) == ([printed], 2, True)


@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha", "node:test"])
def test_two_runs_add_up_and_those_of_a_test_do_not_count(tmp_path, runner):
    starts = "require('child_process').execSync('mocha inner.js', {stdio: 'pipe'})"
    more = {"inner.js": "it('inner', () => {})", "Makefile": f"all:\n\t{COMMANDS[runner]}\n\t{COMMANDS[runner]}\n"}
    program("mocha")
    options = {"mocha": "this.timeout(0);", "jest": "", "vitest": "", "node:test": ""}[runner]
    done = run(tmp_path, runner, f"it('outer', function () {{ {options} {starts} }}, 60000)", command="make", more=more)
    assert [(case.title, case.status) for case in done.call.cases] == [("outer", Status.PASSED)] * 2
    assert (done.exit_code, done.call.finished) == (0, True)


@pytest.mark.parametrize("runner", COMMANDS)
def test_a_file_that_does_not_load_is_a_failure_without_a_title(tmp_path, runner):
    call = run(tmp_path, runner, "require('./missing');").call
    assert [(case.status, case.file, case.title) for case in call.cases] == [(Status.FAILED, FILE, "")]
    assert not call.finished


@pytest.mark.parametrize("runner", COMMANDS)
def test_code_that_exits_gets_no_pass(tmp_path, runner):
    call = run(tmp_path, runner, "process.exit(0);" + TESTS).call
    assert call.passes == 0
    assert call.finished is (runner in ("node:test", "spec"))  # which does get to its end, without a test


@pytest.mark.parametrize(("runner", "option"), [("jest", "--bail"), ("vitest", "--bail=1"), ("mocha", "--bail --exit")])
def test_a_run_that_bails_out_names_its_failure_but_is_not_finished(tmp_path, runner, option):
    done = run(tmp_path, runner, TESTS, option)
    assert ([case.title for case in done.call.failed], done.call.finished) == (["breaks"], False)
    assert by_title(done)["adds # 1"] == "PASSED"


def test_a_failed_hook_of_mocha_is_no_test(tmp_path):
    done = run(tmp_path, "mocha", "describe('db', () => { before(() => { throw Error() }); it('reads', () => {}) })")
    assert (by_title(done), done.call.finished) == ({"": "FAILED"}, False)
    assert done.printed == ['db "before all" hook for "reads"']


@pytest.mark.parametrize(
    ("runner", "option"), [("mocha", "--parallel --jobs 2"), ("mocha", "--node-option no-warnings")]
)
def test_tests_in_another_process_count_once(tmp_path, runner, option):
    call = run(tmp_path, runner, TESTS, option).call
    assert (len(call.cases), call.passes, call.finished, {case.file for case in call.cases}) == (4, 2, True, {FILE})


def test_vitest_keeps_the_reporters_of_its_configuration(tmp_path):
    config = "export default { test: { reporters: ['default', 'junit'], outputFile: 'own.xml' } }"
    done = run(tmp_path, "vitest", TESTS, more={"vitest.config.mjs": config})
    assert "stands alone" in (tmp_path / "own.xml").read_text()
    assert (done.call.passes, len(done.call.failed), done.call.finished) == (2, 1, True)


def test_an_expected_failure_of_vitest_is_no_pass(tmp_path):
    done = run(tmp_path, "vitest", "it.fails('known', () => { throw Error() }); it.todo('later')", "--reporter=dot")
    assert (by_title(done), done.call.finished) == ({"known": "XFAIL", "later": "SKIPPED"}, True)


def test_the_users_node_options_stay(tmp_path):
    env, more = {"NODE_OPTIONS": "--require ./own.js"}, {"own.js": "globalThis.own = () => {};"}
    assert by_title(run(tmp_path, "mocha", "it('works', own)", more=more, env=env)) == {"works": "PASSED"}
