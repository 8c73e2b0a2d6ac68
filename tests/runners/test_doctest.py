import json
import lzma
from pathlib import Path

from donegate.runners.base import Status
from donegate.runners.doctest import RUNNER
from donegate.swebench.report import parse_eval_output
from tests.support import shared

PASSED, XFAIL, SKIPPED, XPASS, FAILED = Status
OUTPUT = Path(__file__).parent / "output"


def test_real_output():
    assert RUNNER.parse((OUTPUT / "doctest-2.4.9.txt").read_text("utf-8")) == {
        "plain": PASSED,
        "cart": FAILED,
        'cart > get<"a" & b>': PASSED,
        "cart > fails": FAILED,
        "cart > outer": FAILED,
        "cart > bad": FAILED,
        "cart > good": PASSED,
        "cart > warns": PASSED,
        "cart > empty": PASSED,
        "throws": FAILED,
        "throws > before": PASSED,
        "throws > here": FAILED,
        "gives up": FAILED,
        "gives up > here": FAILED,
        "after": FAILED,
        "after > here": PASSED,
        "skipped": SKIPPED,
        "crashes": FAILED,
        "crashes > here": FAILED,
    }


def test_what_a_cut_off_report_leaves_open_fails():
    assert RUNNER.parse(printed("a > b").partition("</")[0]) == {"a": FAILED, "a > b": FAILED}


def printed(test):
    case, subcase = (name.replace("<", "&lt;") for name in test.split(" > "))
    return f'<TestCase name="{case}" line="1">\n<SubCase name="{subcase}" line="2">\n</SubCase>\n</TestCase>'


def test_every_official_id_is_found():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz")) as lines:
        rows = [json.loads(line) for line in lines if b'"parse_log_doctest"' in line]
    assert rows
    for row in rows:
        output = "\n".join(map(printed, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]))
        solved, report = parse_eval_output(row, f">>>>> Start Test Output\n{output}\n>>>>> End Test Output")
        assert solved, (row["instance_id"], report["reason"])
