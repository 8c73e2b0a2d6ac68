"""Time the import and the grading of real logs beside swebench, and see that huge logs take linear time."""

import argparse
import json
import lzma
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from measure import ROOT, Targets, as_installed, cpu_time, in_new_process, machine, medians, peer_python

from donegate import parse_eval_output
from donegate.runners import log_parsers
from donegate.swebench.logs import END, START

PEER = "swebench==5.0.2"
IMPORTS = {
    "donegate": "from donegate import make_eval_script, parse_eval_output",
    "swebench": "from swebench.harness.grading import get_eval_report;"
    "from swebench.harness.utils import make_test_spec",
}
IMPORT_TARGET, LOGS_TARGET = 30, 10
# For ten times the input: linear time gives 10 and quadratic 100. The slack is for the processor's caches.
MOST_GROWTH = 25
MB = 1_000_000
# For the families whose tests keep no recorded output.
SAMPLES = {
    "pytest": "t.py::test_a PASSED [ 50%]\nPASSED t.py::test_a\nFAILED t.py::test_b[x y] - assert 1 == 2\n",
    "unittest": "test_a (m.C) ... ok\ntest_b (m.C)\nIts docstring. ... FAIL\nFAIL: test_b (m.C)\n",
    "sympy": "test_a ok\ntest_b F    [FAIL]\n____ sympy/test_x.py:test_b ____\n",
}


def imports(pythons: dict[str, str], rounds: int, targets: Targets) -> None:
    """Whole processes, less the same Python with nothing to do."""

    def process(python: str, code: str) -> float:
        began = time.perf_counter()
        subprocess.run([python, "-c", code], env=as_installed(), check=True)
        return time.perf_counter() - began

    sides = {side: partial(process, python, IMPORTS[side]) for side, python in pythons.items()}
    sides |= {f"bare {side}": partial(process, python, "pass") for side, python in pythons.items()}
    medians(sides, 1)  # writes the bytecode
    seconds = medians(sides, rounds)
    compare("import", {side: seconds[side] - seconds[f"bare {side}"] for side in pythons}, IMPORT_TARGET, targets)


def real_logs(pythons: dict[str, str], path: Path, rounds: int, targets: Targets) -> None:
    with lzma.open(path) as lines:
        cases = [json.loads(line) for line in lines]
    right = {}

    def grade(side: str, folder: str) -> float:
        run = in_new_process(pythons[side], str(Path(__file__).with_name("grade_logs.py")), side, folder)
        right[side] = sum(verdict == case["right"] for verdict, case in zip(run["verdicts"], cases, strict=True))
        return float(run["seconds"])

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.json").write_text(json.dumps([case["metadata"] for case in cases]))
        size = sum(Path(folder, f"{n}.log").write_bytes(case["output"].encode()) for n, case in enumerate(cases))
        seconds = medians({side: partial(grade, side, folder) for side in pythons}, rounds)
    compare(f"{len(cases)} logs, {size / MB:.0f} MB", seconds, LOGS_TARGET, targets)
    for side, count in right.items():
        targets.check(count == len(cases), f"{side} gives {count} of {len(cases)} verdicts right")


def compare(title: str, seconds: dict[str, float], target: int, targets: Targets) -> None:
    ratio = seconds["swebench"] / seconds["donegate"]
    times = ", ".join(f"{side} {took * 1000:.0f} ms" for side, took in seconds.items())
    targets.check(ratio >= target, f"{title}: {times}; {ratio:.1f} times faster (target {target})")


def growth(family: str, rounds: int, targets: Targets) -> None:
    row = {"log_parser": family, "FAIL_TO_PASS": ["absent"]}  # so that every other spelling is tried too
    sample = SAMPLES.get(family) or recorded(family)
    for title, text, size in ("log", sample, 100 * MB), ("line", " ".join(sample.splitlines()), 10 * MB):
        logs = {name: log_of(text, length) for name, length in (("tenth", size // 10), ("whole", size))}
        sides = {name: partial(cpu_time, partial(parse_eval_output, row, log)) for name, log in logs.items()}
        seconds = medians(sides, rounds)
        ratio = seconds["whole"] / seconds["tenth"]
        figures = f"{family}, {size // MB} MB {title}: {seconds['whole']:.2f} s, {ratio:.1f} times a tenth of it"
        targets.check(ratio <= MOST_GROWTH, figures)


def recorded(family: str) -> str:
    """What the real runner printed for the family's tests."""
    files = sorted(
        (ROOT / "tests/runners/output").glob({"node:test": "*tap*", "jq": "automake-*"}.get(family, f"{family}-*"))
    )
    if not files:
        sys.exit(f"there is no sample of {family}'s output")
    return "".join(file.read_text(encoding="utf-8") for file in files)


def log_of(text: str, size: int) -> str:
    return f"{START}\n{text * (size // len(text))}\n{END}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="?", type=Path, default=ROOT / "../shared/corpus/grading/logs.jsonl.xz")
    parser.add_argument("--peer-python", help=f"a Python that has {PEER}; by default one is made")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=["peer", "growth"])
    parser.add_argument("--family", action="append", choices=log_parsers(), help="for growth; by default all")
    options, targets = parser.parse_args(), Targets()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    print(machine())
    if options.only != "growth":
        if not options.logs.is_file():
            parser.error(f"{options.logs} is not a file")
        pythons = {"donegate": sys.executable, "swebench": options.peer_python or peer_python(PEER)}
        version = "import importlib.metadata as m, json; print(json.dumps('swebench==' + m.version('swebench')))"
        if (found := in_new_process(pythons["swebench"], "-c", version)) != PEER:
            parser.error(f"the peer is {found}, not {PEER}")
        imports(pythons, options.rounds, targets)
        real_logs(pythons, options.logs, options.rounds, targets)
    if options.only != "peer":
        for family in options.family or log_parsers():
            growth(family, options.rounds, targets)
    targets.exit()


if __name__ == "__main__":
    main()
