import json
import lzma
from pathlib import Path

from donegate.runners.base import Status
from donegate.runners.phpunit import RUNNER
from donegate.swebench.report import parse_eval_output
from tests.support import shared

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status
OUTPUT = Path(__file__).parent / "output"


def test_real_output():
    assert RUNNER.parse((OUTPUT / "phpunit-9.6.7.txt").read_text("utf-8")) == {
        "Plain > Fails": PASSED,
        "Shop Cart > Adds item": PASSED,
        "Shop Cart > Fails": FAILED,
        "Shop Cart > Throws": FAILED,
        "Shop Cart > Skips": SKIPPED,
        "Shop Cart > Incomplete": SKIPPED,
        "Shop Cart > No assertion": FAILED,
        "Shop Cart > Deprecated": PASSED,
        "Shop Cart > Warns": FAILED,
        "Shop Cart > Sum with data set #0": PASSED,
        'Shop Cart > Sum with data set "a > b (c)"': PASSED,
        'Shop Cart > Sum with data set "bad [1]"': FAILED,
        'Shop Cart > Sum with data set "two': PASSED,
    }


def test_what_a_test_prints_is_no_heading():
    output = printed("Cart > One") + "\n\nNotice: slow (very)\n ✔ Two\n ✘ One"
    assert RUNNER.parse(output) == {"Cart > One": FAILED, "Cart > Two": PASSED}


def printed(test):
    heading, _, sentence = test.partition(" > ")
    return f"\n{heading} (Tests\\{heading.replace(' ', '')})\n ✔ {sentence}"


def test_every_official_id_is_found():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz")) as lines:
        rows = [json.loads(line) for line in lines if b'"parse_log_phpunit"' in line]
    assert rows
    for row in rows:
        output = "\n".join(map(printed, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]))
        solved, report = parse_eval_output(row, f">>>>> Start Test Output\n{output}\n>>>>> End Test Output")
        assert solved, (row["instance_id"], report["reason"])
