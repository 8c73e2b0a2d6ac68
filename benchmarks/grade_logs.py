"""One side of `grading.py`: grade a folder of logs, and print the CPU time and the verdicts.

It runs in the grader's own Python. swebench takes a log only as a file, so both sides read files.
"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import cpu_time

Grader = Callable[[dict[str, Any], Path], bool]


def donegate() -> Grader:
    from donegate import parse_eval_output

    return lambda row, log: parse_eval_output(row, log.read_bytes())[0]


def swebench() -> Grader:
    from swebench.harness.grading import get_eval_report
    from swebench.harness.utils import make_test_spec

    def grade(row: dict[str, Any], log: Path) -> bool:
        # Version 5 wants keys that classic rows lack. It names its parsers after the projects.
        parser = "parse_log_" + re.split("[/-]", row["repo"].partition("/")[2])[0]
        spec = make_test_spec(
            {"log_parser": parser, "eval_type": "pass_and_fail", "image": "", "eval_script": ""} | row
        )
        prediction = {"instance_id": row["instance_id"], "model_patch": "unused"}
        return bool(get_eval_report(spec, prediction, str(log), True)[row["instance_id"]]["resolved"])

    return grade


if __name__ == "__main__":
    grade, folder = {"donegate": donegate, "swebench": swebench}[sys.argv[1]](), Path(sys.argv[2])
    cases = [(row, folder / f"{n}.log") for n, row in enumerate(json.loads((folder / "rows.json").read_text()))]
    verdicts: list[bool] = []
    seconds = cpu_time(lambda: verdicts.extend(grade(row, log) for row, log in cases))
    print(json.dumps({"seconds": seconds, "verdicts": verdicts}))
