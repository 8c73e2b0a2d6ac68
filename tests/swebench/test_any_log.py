"""The code under test can print anything, and no reader may crash or hang on it."""

import random
from pathlib import Path

import pytest

from donegate import InputError, parse_eval_output
from donegate.runners import log_parsers
from donegate.swebench.logs import END, START
from tests.runners.logs import summary_of
from tests.support.fuzz import mutated, pumped

RECORDED = sorted((Path(__file__).parents[1] / "runners/output").iterdir())
WRITTEN = {
    "pytest": "t.py::a PASSED [50%]\n= short test summary info =\nFAILED t.py::b[x] - no\n= 1 failed in 0.1s =\n",
    "unittest": "a (m.C)\nDoc ... ok\nb (m.C) ... FAIL\nFAIL: b (m.C)\nRan 2 tests in 0.1s\n\nFAILED (failures=1)\n",
    "sympy": "test_a ok\ntest_b F   [FAIL]\n____ sympy/test_x.py:test_b ____\ntests finished: 1 passed\n",
}


def outputs_of(family):
    return [path.read_text("utf-8") for path in RECORDED if family.replace("node:test", "tap") in path.name] or [
        WRITTEN[family]
    ]


@pytest.mark.parametrize("family", log_parsers())
def test_a_test_that_the_log_never_names_does_not_pass(family):
    chance, seeds = random.Random(family), outputs_of(family)
    damaged = [mutated(chance.choice(seeds), chance) for _ in range(30)]
    for output in damaged + [pumped(chance.choice(seeds), chance, 300_000) for _ in range(3)]:
        solved, report = parse_eval_output(
            {"FAIL_TO_PASS": ["absent"], "log_parser": family}, f"{START}\n{output}{END}"
        )
        assert (solved, report["score"]) == (False, 0)


def test_a_summary_with_failures_is_no_pass():
    chance, seeds = random.Random(0), [seed for family in log_parsers() for seed in outputs_of(family)]
    for output in [mutated(seed, chance) for seed in seeds * 3] + [
        pumped(seed, chance, 100_000) for seed in seeds[::5]
    ]:
        summary = summary_of(output)
        assert not (summary.passed and summary.failures)


@pytest.mark.parametrize("listed", ["[" * 100_000, "['a', 1" + "+" * 100_000 + "1]", "['a']" * 10_000], ids=range(3))
def test_a_list_of_tests_that_no_parser_takes_is_named(listed):
    with pytest.raises(InputError, match="FAIL_TO_PASS: it must be a list of strings"):
        parse_eval_output({"FAIL_TO_PASS": listed, "log_parser": "pytest"}, "")
