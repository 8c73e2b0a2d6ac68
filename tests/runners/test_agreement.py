"""A row's grade, a summary and a roll call come from one reader, and so must tell one story of each recorded log."""

import json
import random
from pathlib import Path

import pytest

from donegate.runners import runner_named
from donegate.runners.roll_call import Status
from tests.runners.compiled import recorded
from tests.runners.logs import roll_call, summary_of
from tests.support.fuzz import mutated, pumped

HERE = Path(__file__).parent
LOGS = sorted(path.name for path in (HERE / "output").iterdir())
# What release 0.1.0 called the failures in each log. Its donegate-baseline.json files hold such names.
RELEASED = json.loads((HERE / "released_names.json").read_text("utf-8"))
READ_BY = {"automake": "jq", "node": "tap", "qunit": "tap", "test": "minitest", "mocha-10.8.2-tap.txt": "tap"}
# These have no closing that is known: they crash, or a row's own filter has made them, or the runner is for rows only.
UNHEARD = (
    *("jasmine-3.99.0-crash", "jasmine-3.99.0-quit", "mocha-10.8.2-quit", "jest-29.7.0-jq", "rspec", "qunit"),
    *("cucumber", "doctest", "karma", "micropython", "redis"),
)


@pytest.mark.parametrize("name", LOGS)
def test_the_three_agree(name):
    output, first = recorded(name), name.partition("-")[0]
    runner = runner_named(READ_BY.get(name) or READ_BY.get(first, first))
    summary, call, statuses = summary_of(output), roll_call(output), runner.parse(output)
    if name.startswith(UNHEARD):
        assert (call, summary.passed) == (None, None)
        return
    assert call.runners == (runner.name,)
    assert summary.passed is (call.finished and not call.failed)
    if statuses:  # a row gets none from a run that broke off
        assert (Status.FAILED in statuses.values()) == bool(call.failed)
    for case in call.cases if statuses else ():
        if case.title:
            own = [status for test, status in statuses.items() if case.title in test]
            assert case.status in own or max(own) > case.status  # in a row, tests of one name share the worst


@pytest.mark.parametrize("name", [name for name in RELEASED if not name.startswith(UNHEARD)])
def test_failures_keep_the_names_that_were_released(name):
    # The release missed these, whose lines the test's own output runs into.
    missed = {"go-1.26.3.txt": ["TestLiar"], "cargo-1.95.0-one-thread.txt": ["tests::noisy_failure"]}.get(name, [])
    expected, output = sorted(RELEASED[name] + missed), recorded(name)
    names = [case.printed or case.name for case in roll_call(output).failed]
    titled = [case.printed or case.name for case in roll_call(output).failed if case.title]
    assert set(titled) <= set(expected) <= set(names)


def test_ants_failures_count_although_the_build_succeeds():
    output = recorded("ant-1.10.13.txt")
    assert (summary_of(output).passed, summary_of(output).failures, len(roll_call(output).failed)) == (False, 2, 2)


def test_no_output_crashes_or_hangs_the_roll_call():
    chance, seeds = random.Random(0), list(map(recorded, LOGS))
    for output in [mutated(seed, chance) for seed in seeds * 3] + [pumped(s, chance, 100_000) for s in seeds[::3]]:
        call = roll_call(output)
        assert call is None or all(case.title or case.status is Status.FAILED for case in call.cases)
