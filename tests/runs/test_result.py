import json

from donegate.expect.trial import CheckedExpectation
from donegate.runs.result import Error, Result, Summary
from tests.support.rows import new_row
from tests.support.tasks import calc


def failed(**fields):
    return Result(task="t", trial=1, **{"outcome": "failed", "ended": "done", **fields})


def test_causes_are_counted_by_trial_and_the_commonest_come_first():
    unmet = CheckedExpectation("it asks first", False, "It did not.")
    assert unmet.complaint == "expected: it asks first\nIt did not."
    summary = Summary.of(
        [
            failed(score=0, failing=["a", "b", "c"]),
            failed(score=0, failing=["b"], expectations=[unmet, unmet]),
            failed(score=1, reason="All checks passed.", expectations=[unmet, CheckedExpectation("met", True, "")]),
            failed(ended="limit"),
            failed(score=0.5, reason="The font is wrong.\nIt is Arial."),
            failed(outcome="error", error=Error("model", "overloaded\nat noon")),
            failed(outcome="passed", ended="limit", score=1),
        ]
    )
    assert [(one.cause, one.trials) for one in summary.causes] == [
        ("failing: b", 2),
        ("unmet: it asks first", 2),
        ("failing: a", 1),
        ("hit a limit", 1),
        ("fell short: The font is wrong.", 1),
        ("error (model): overloaded", 1),
        ("failing: c", 1),
    ]


def test_a_run_names_tests_checks_and_rows_tests_before_its_table(write, cli):
    write(calc('gate = ["python3 -m unittest", "test -e made"]'), "task")
    write({"row.json": json.dumps(row := new_row())})
    command = "run", "task", "row.json", "--agent=noop", "--sandbox=local", "--out=out"
    said = cli(*command).stdout
    causes = json.loads(cli("report", "out", "--json").stdout)["summary"]["causes"]
    names = ["test_adds (test_calc.T.test_adds)", "test -e made", *row["FAIL_TO_PASS"]]
    assert sorted(causes, key=str) == sorted(({"cause": f"failing: {name}", "trials": 1} for name in names), key=str)
    assert said.startswith("Why 2 of 2 trials did not pass:\n  1  failing: test_adds (")
