"""Trials, grading and start-up beside Inspect AI and Docker, as medians of sides that take turns."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio
from measure import Targets, machine, medians, peer_python

from donegate.runs.grade import Submission
from donegate.runs.settings import Settings

INSPECT = "inspect-ai==0.3.298"
CALL, CHECK = "echo 42 >answer.txt", "grep -qx 42 answer.txt"
DONEGATE = str(Path(sys.executable).with_name("donegate"))
# Like installed packages, both sides may cache their bytecode.
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def whole_process(*command) -> tuple[float, float]:
    """Seconds and peak megabytes of a command that must succeed, in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=ENV, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command} ended with {process.returncode}")
        return seconds, usage.ru_maxrss / 1024


def our_trials(folder: Path, count: int, sandbox: str) -> tuple[float, float]:
    """The task always has to pass, so exit code 0 says that every trial did."""
    (task := folder / "answer").mkdir(exist_ok=True)
    (task / "script.toml").write_text(f'[[turn]]\nrun = ["{CALL}"]\n')
    (task / "eval.toml").write_text(
        f'instruction = "Put the answer into answer.txt."\nverify = "{CHECK}"\n[files]\n"answer.txt" = "0\\n"\n'
    )
    return whole_process(DONEGATE, "run", task, "--agent=script", f"--trials={count}", f"--sandbox={sandbox}")


def trials(targets: Targets, folder: Path, options) -> None:
    peer = (options.peer_python or peer_python(INSPECT), Path(__file__).with_name("inspect_task.py").resolve())
    sides = {
        "inspect": lambda: whole_process(*peer, "200", CALL, CHECK)[0],
        "local": lambda: our_trials(folder, 200, "local")[0],
        "bubblewrap": lambda: our_trials(folder, 200, "bubblewrap")[0],
    }
    medians(sides, 1)  # fills the caches
    seconds = medians(sides, options.rounds)
    for sandbox, target in (("local", 4.5), ("bubblewrap", 3.5)):
        ratio = seconds["inspect"] / seconds[sandbox]
        figures = f"{seconds[sandbox]:.2f} s, Inspect AI {seconds['inspect']:.2f} s"
        targets.check(ratio >= target, f"200 trials, {sandbox}: {figures}: {ratio:.1f} times faster (target {target})")


def start(targets: Targets, folder: Path, options) -> None:
    inspect = Path(options.peer_python or peer_python(INSPECT)).with_name("inspect")
    sides = {name: lambda name=name: whole_process(name, "--help")[0] for name in (DONEGATE, inspect)}
    medians(sides, 1)
    ours, theirs = medians(sides, options.rounds * 3).values()
    figures = f"{ours * 1000:.0f} ms, Inspect AI {theirs * 1000:.0f} ms: {theirs / ours:.1f} times faster (target 8)"
    targets.check(theirs / ours >= 8, f"--help: {figures}")


def growth(targets: Targets, folder: Path, options) -> None:
    """The long run stands between two short ones."""
    (before, _), (seconds, megabytes), (after, _) = (our_trials(folder, n, "local") for n in (2000, 20_000, 2000))
    ratio = seconds / ((before + after) / 2)
    figures = f"{seconds:.0f} s, 2,000 trials {before:.1f} and {after:.1f} s: {ratio:.1f} times (target 11)"
    targets.check(ratio <= 11, f"20,000 trials: {figures}")
    targets.check(megabytes < 200, f"20,000 trials: {megabytes:.0f} MB (target 200)")


def overhead(targets: Targets, folder: Path, options) -> None:
    """One graded patch, from its first sandbox's start to its last one's removal, less the test command.

    The command times itself: it varies from run to run by more than all the rest takes. It is also run bare, to show
    that grading does not slow it down.
    """
    if not (options.rows and options.image):
        return targets.check(False, "overhead: not measured; it needs --rows and --image")
    rows = map(json.loads, Path(options.rows).read_text().splitlines())
    row = next(row for row in rows if row["instance_id"] == options.row)
    row["test_command"] = f"TIMEFORMAT='took %R'; time {row['test_command']}"
    (file := folder / "row.json").write_text(json.dumps(row))
    settings = Settings(sandbox="bubblewrap")
    [assignment] = Submission.read(str(file), "gold", "test", []).assignments(settings, folder)
    tests = []

    def took(output: str) -> float:
        return float(re.findall(r"^took (.*)$", output, re.MULTILINE)[-1])

    async def above() -> float:
        began, logs = time.perf_counter(), Path(tempfile.mkdtemp(dir=folder))
        result, _ = await assignment.grade(1, logs)
        seconds = time.perf_counter() - began
        assert result.outcome == "passed", result
        tests.append(took((logs / "verify-1.log").read_text()))
        return seconds - tests[-1]

    async def bare() -> float:
        async with (await assignment.baselines.get(assignment.task.recipe)).open() as sandbox:
            for patch in (row["patch"], row["test_patch"]):
                assert (await sandbox.run("git apply", stdin=patch.encode())).exit_code == 0
            return took((await sandbox.run(row["test_command"])).output)

    def docker() -> float:
        return whole_process("docker", "run", "--rm", "--network=none", options.image, "true")[0]

    anyio.run(above)
    sides = {"above": lambda: anyio.run(above), "bare": lambda: anyio.run(bare), "docker": docker}
    ours, alone, container = (seconds * 1000 for seconds in medians(sides, options.rounds * 3).values())
    figures = f"{ours:.0f} ms above {statistics.median(tests) * 1000:.0f} ms of tests ({alone:.0f} ms bare)"
    figures += f", `docker run` {container:.0f} ms: {ours / container:.2f} (target 0.2)"
    return targets.check(ours <= container / 5, f"a graded patch: {figures}")


def main() -> None:
    parts = {part.__name__: part for part in (trials, start, overhead, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer-python", help=f"a Python that has {INSPECT}; by default one is installed")
    parser.add_argument("--rows", help="a file of dataset rows that have a `setup`")
    parser.add_argument("--row", default="django__django-15731")
    parser.add_argument("--image", default=os.environ.get("DONEGATE_TEST_IMAGE"), help="an image that Docker has")
    options, targets = parser.parse_args(), Targets()
    print(machine(), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        ENV["HOME"] = folder  # Inspect AI starts a login shell for each call, and must not pay for the user's profile
        for name in options.only or parts:
            parts[name](targets, Path(folder), options)
    targets.exit()


if __name__ == "__main__":
    main()
