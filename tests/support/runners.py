"""Running a real test runner through a `Recording`."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from donegate.runners import RUNNERS
from donegate.runners.recording import Recording
from donegate.runners.roll_call import RollCall


@dataclass
class Recorded:
    exit_code: int
    output: str
    shown: str
    call: RollCall | None

    @property
    def statuses(self):
        return {case.name: case.status.name for case in self.call.cases}

    @property
    def printed(self):
        return sorted(case.printed or case.name for case in self.call.failed)

    def case(self, name):
        [case] = [case for case in self.call.cases if case.name == name]
        return case


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def bash(folder, command, env=None):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Without other packages' plug-ins, pytest starts in a fraction of the time.
    quick = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "npm_config_update_notifier": "false"}
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=os.environ | {"PATH": path} | quick | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )


def record(folder, command, files=None, *, runners=None, report=(), env=None):
    """By default with every runner, as for a check of which nothing is known."""
    write(folder, files or {})
    recording = Recording(RUNNERS.names() if runners is None else runners, report)
    try:
        done = bash(folder, recording.wrap(command), env)
        reports = Path(recording.path).read_bytes() if recording.path else b""
    finally:
        bash(folder, recording.clean_up)
    call = recording.read(done.stdout, reports, str(folder))
    return Recorded(done.returncode, done.stdout, recording.shown(done.stdout), call)
