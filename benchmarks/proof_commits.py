"""What does `check --base` say of real work, and at what cost? It judges commits that change both source and tests.

    python benchmarks/proof_commits.py CLONE --check "python -m pytest -q" --count 20

It prints each proof, for a person to read. Each commit is then judged again with its tests left out, where it must not
be proven unless one of those earlier tests failed before it. The check runs on this machine with your rights.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from itertools import islice
from statistics import median

from checkouts import gated_checkout, parse_options
from commits import git
from measure import Targets, machine

from donegate.judge.table import CODE, TESTS

TIMES, SECONDS = 4, 2  # of one run of the tests, and beyond that


def with_source_and_tests(clone, last):
    """Each such commit, the newest first, with the paths of its tests."""
    for commit in git(clone, "rev-list", "--first-parent", "--min-parents=1", last).decode().split():
        paths = git(clone, "diff", "--name-only", "--no-renames", "-z", f"{commit}~", commit).decode().split("\0")[:-1]
        tests = [path for path in paths if re.search(TESTS, path)]
        if tests and any(re.search(CODE, path) for path in paths if path not in tests):
            yield commit, tests


def timed(command, folder):
    env = os.environ | {"DONEGATE_CACHE_DIR": str(folder.with_name("cache"))}
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, errors="replace", check=False)
    return done, time.perf_counter() - began


def judged(folder, commit):
    done, seconds = timed([sys.executable, "-m", "donegate", "check", "--base", f"{commit}~", "--json"], folder)
    return json.loads(done.stdout or sys.exit(done.stderr)), seconds


def main():
    options, targets = parse_options(__doc__, count=20), Targets()

    states, states_without, times, wrongly_proven = Counter(), Counter(), [], 0
    with gated_checkout(options) as folder:
        for commit, tests in islice(with_source_and_tests(options.clone, options.last), options.count):
            git(folder, "checkout", "--quiet", "--force", "--detach", commit)
            _, plain = timed(["bash", "-c", options.check], folder)
            whole, seconds = judged(folder, commit)
            git(folder, "--literal-pathspecs", "restore", f"--source={commit}~", "--staged", "--worktree", "--", *tests)
            without, _ = judged(folder, commit)
            times.append((plain, seconds))
            states[whole["proof"]["state"]] += 1
            states_without[without["proof"]["state"]] += 1
            wrongly_proven += without["proof"]["state"] == "proven" and not without["tests"]["fixed"]
            print(
                f"{commit[:10]} {whole['outcome']}, {seconds:.2f} s against {plain:.2f} s. {whole['proof']['reason']}"
            )
            print(f"  without its tests: {without['outcome']}. {without['proof']['reason']}", flush=True)

    print(f"{machine()}\nWhole commits: {dict(states)}\nWithout their tests: {dict(states_without)}")
    targets.check(not wrongly_proven, f"{wrongly_proven} proven without their tests, although no earlier test failed")
    share = median(seconds / (TIMES * plain + SECONDS) for plain, seconds in times)
    plain, seconds = map(median, zip(*times, strict=True))
    took = f"medians of {seconds:.1f} s, and {plain:.2f} s for the tests alone"
    targets.check(share <= 1, f"the median commit takes {share:.2f} of {TIMES} runs and {SECONDS} s; {took}")
    targets.exit()


if __name__ == "__main__":
    main()
