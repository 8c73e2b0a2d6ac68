"""Runs under load: trials that only wait, work of many files, and signals at random moments."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import psutil
from measure import Targets, as_installed, machine, medians

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# A shell shows both as 130. Under `-m`, Python ends by the signal if that once came up inside an `exec`.
INTERRUPTED = (130, -signal.SIGINT)
WAITING, TRIALS = 64, 12
WRITERS = {
    "pages": "mkdir site; seq -f site/%g.html {count} | xargs touch",
    "modules": "mkdir made; for i in $(seq {count}); do echo x = $i >made/m$i.py; done",
}


def start(folder: Path, call: str, *options: str, **variables: str) -> subprocess.Popen:
    """A scripted agent that makes one call. Scratch folders go into `tmp`, and all that is printed into `said`."""
    for name in ("task", "tmp"):
        (folder / name).mkdir(exist_ok=True)
    (folder / "task/eval.toml").write_text('instruction = "Work."\nverify = "test -e a"\n[files]\na = "a"\n')
    (folder / "task/script.toml").write_text(f"[[turn]]\nrun = {json.dumps(call)}\n")
    command = [sys.executable, "-m", "donegate", "run", "task", "--agent=script", "--out=out", *options]
    env = as_installed() | {"TMPDIR": str(folder / "tmp"), **variables}
    with (folder / "said").open("a") as said:
        return subprocess.Popen(command, cwd=folder, env=env, stdout=said, stderr=said, start_new_session=True)


def waiting(targets: Targets, options) -> None:
    with tempfile.TemporaryDirectory() as folder:
        many = f"--trials={WAITING}", f"--jobs={WAITING}", "--sandbox=bubblewrap"
        run = start(Path(folder), ": >ready; sleep 500", *many, DONEGATE_NO_CGROUPS="1")
        while len(list(Path(folder).glob("tmp/*/workspace/ready"))) < WAITING and run.poll() is None:
            time.sleep(1)
        share = psutil.Process(run.pid).cpu_percent(interval=20)
        run.terminate()
        run.wait()
    targets.check(share <= 5, f"{WAITING} waiting trials without control groups: {share:.1f}% of a core (target 5)")


def files(targets: Targets, options) -> None:
    def seconds(call: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            if start(Path(folder), call, "--sandbox=bubblewrap").wait():
                sys.exit(Path(folder, "said").read_text())
            return time.perf_counter() - began

    for kind, call in WRITERS.items():
        sides = {str(count): partial(seconds, call.format(count=count)) for count in (2000, 20_000)}
        few, many = medians(sides, 3).values()
        figures = f"20,000 {kind}: {many:.1f} s, 2,000: {few:.1f} s: {many / few:.1f} times (target 10)"
        targets.check(many / few <= 10, figures)


def signals(targets: Targets, options) -> None:
    chance, faults, interrupted = random.Random(options.seed), Counter(), 0
    for number in range(options.runs):
        with tempfile.TemporaryDirectory() as folder:
            found, was_interrupted = one_interrupted_run(Path(folder), ("local", "bubblewrap")[number % 2], chance)
            if found:
                print(found, Path(folder, "said").read_text()[:3000])
        faults.update(found)
        interrupted += was_interrupted
    targets.check(not faults, f"{options.runs} runs, {interrupted} of them cut short: {dict(faults) or 'no fault'}")


def one_interrupted_run(folder: Path, sandbox: str, chance: random.Random) -> tuple[list[str], bool]:
    mark = f"sleep 9{chance.randrange(10**6)}"
    call = f"setsid {mark} & mkdir node_modules; seq -f node_modules/%g 100 | xargs touch"
    command = partial(start, folder, call, f"--trials={TRIALS}", "--jobs=4", f"--sandbox={sandbox}")
    run = command()
    while run.poll() is None and not catches_hang_ups(run.pid):  # before that, only Python itself is running
        time.sleep(0.001)
    time.sleep(chance.uniform(0, 1.3))
    for _ in range(chance.randint(1, 3)):
        os.killpg(run.pid, chance.choice(SIGNALS))
        time.sleep(chance.choice((0, 0.001, 0.01, 0.1)))
    code = run.wait(30)
    found = {
        f"exit code {code}": code not in (0, *INTERRUPTED),
        "process": any(mark in " ".join(one.info["cmdline"] or ()) for one in psutil.process_iter(["cmdline"])),
        "folder": any((folder / "tmp").iterdir()),
    }
    kept = {file: file.stat().st_mtime_ns for file in folder.glob("out/*/*/result.json")}
    found["resume"] = command().wait() != 0 or len(list(folder.glob("out/*/*/result.json"))) != TRIALS
    found["trial run twice"] = any(file.stat().st_mtime_ns != written for file, written in kept.items())
    found["traceback"] = "Traceback" in (folder / "said").read_text()
    return [fault for fault, is_there in found.items() if is_there], code in INTERRUPTED


def catches_hang_ups(pid: int) -> bool:
    caught = Path(f"/proc/{pid}/status").read_text().partition("SigCgt:")[2].split()[0]
    return bool(int(caught, 16) >> (signal.SIGHUP - 1) & 1)


def main() -> None:
    parts = {part.__name__: part for part in (waiting, files, signals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--runs", type=int, default=100, help="how many get signals")
    parser.add_argument("--seed", type=int, default=1)
    options, targets = parser.parse_args(), Targets()
    print(machine(), flush=True)
    for name in options.only or parts:
        parts[name](targets, options)
    targets.exit()


if __name__ == "__main__":
    main()
