"""What the benchmarks share: a peer to compare with, timing that a busy machine can't skew, and targets."""

import json
import os
import platform
import statistics
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def peer_python(requirement: str) -> str:
    """A Python of its own for a peer such as `name==1.0`, kept in a folder that git ignores."""
    home = ROOT / ".peer_cache" / requirement.replace("==", "-")
    python = home / "bin" / "python"
    if not (home / "complete").exists():
        venv.create(home, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", requirement], check=True)
        (home / "complete").touch()
    return str(python)


def cpu_time(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def as_installed() -> dict[str, str]:
    """An environment in which Python may cache its bytecode, as it has for an installed package."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def in_new_process(python: str, *arguments: str) -> Any:
    """The JSON that a new interpreter prints last."""
    output = subprocess.run([python, *arguments], env=as_installed(), stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output.splitlines()[-1])


def medians(sides: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median of the seconds that each side returns. They take turns, so a change of load hits all alike."""
    table = [{name: side() for name, side in sides.items()} for _ in range(rounds)]
    return {name: statistics.median(row[name] for row in table) for name in sides}


def machine() -> str:
    load = os.getloadavg()[0]
    return f"{platform.platform()}, {os.cpu_count()} cores, load {load:.1f}, Python {platform.python_version()}"


class Targets:
    def __init__(self) -> None:
        self.missed = 0

    def check(self, met: bool, figures: str) -> None:
        self.missed += not met
        print(f"{'ok' if met else 'MISSED':<7}{figures}", flush=True)

    def exit(self) -> None:
        sys.exit(1 if self.missed else 0)
