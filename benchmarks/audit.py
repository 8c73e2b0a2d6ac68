"""`donegate audit FOLDER` beside parsing the same files' JSON and doing nothing with it. Both are whole processes.

Usage: python benchmarks/audit.py FOLDER

FOLDER holds real transcripts in JSON lines, such as `~/.claude/projects`. Projects that use Entire keep theirs in
public, as the files `full.jsonl` on the branch `entire/checkpoints/v1`.
"""

import subprocess
import sys
import time
from pathlib import Path

from measure import Targets, as_installed, machine, medians

PARSE = """
import json, pathlib, sys
for file in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in file.open(errors="replace"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""


def seconds(*arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=as_installed(), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder, targets = sys.argv[1], Targets()
    sizes = [file.stat().st_size for file in Path(folder).rglob("*.jsonl")]
    print(f"{machine()}; {len(sizes)} files, {sum(sizes) / 1e6:.0f} MB")
    sides = {
        "parsing": lambda: seconds("-c", PARSE, folder),
        "audit": lambda: seconds("-m", "donegate", "audit", folder),
        "audit --json": lambda: seconds("-m", "donegate", "audit", "--json", folder),
    }
    times = medians(sides, rounds=3)
    for name in ("audit", "audit --json"):
        ratio = times[name] / times["parsing"]
        targets.check(ratio <= 6, f"{name}: {times[name]:.1f} s, {ratio:.1f} times as long as parsing")
    targets.exit()
