"""The run folder: `run.json`, and `TASK/TRIAL/` for each trial. A trial has ended once it has a `result.json`."""

import errno
import fcntl
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from donegate.errors import DonegateError, InputError
from donegate.files import LARGEST_DATA, parse_json, read_text, validate, write_atomically
from donegate.runs.result import Result, Summary
from donegate.runs.settings import sequential_test
from donegate.stats import SequentialTest
from donegate.tasks.part import Part
from donegate.text import some_of
from donegate.trajectory.model import Trajectory
from donegate.transcripts import atif
from donegate.work.changes import Changes
from donegate.work.patch import as_patch

_LATER_SETTINGS = {"done_gate_proof": False, "agent_offline": False, "model_option": []}
"""What these were in the runs that were stored before they could be set."""


class Manifest(BaseModel):
    """What `run.json` holds."""

    format: Literal[1] = 1
    donegate: str = Field(default_factory=lambda: version("donegate"))
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    agent: str
    scripted: bool
    """No model took part."""
    program: dict[str, str] | None = None
    """An agent program's path, version and sha256."""
    agent_files: dict[str, str] = {}
    """Hashes of the files of a user's own agent. The first release did not record them."""
    without_gateway: str | None = None
    """Why the agent program had to be given the key or the login itself."""
    part: Part | None = None
    """Of a desktop benchmark."""
    sandboxes: list[str]
    settings: dict[str, Any]
    tasks: dict[str, str]
    """Each task's name, and a digest of all that decides its trials."""

    @field_validator("settings")
    @classmethod
    def _counts_trials(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(settings.get("trials"), int) and not (
            settings.get("trials") == "auto" and "auto_cap" in settings
        ):
            raise ValueError("`trials` is missing or wrong")
        return settings

    @property
    def agent_version(self) -> str:
        return (self.program or {}).get("version", "unknown")

    def changed_options(self, new: "Manifest") -> dict[str, tuple[Any, Any]]:
        """Each with its value here and there."""
        old_options, new_options = ({"agent": m.agent, **_LATER_SETTINGS, **m.settings} for m in (self, new))
        return {key: (old, new_options[key]) for key, old in old_options.items() if old != new_options.get(key, old)}

    def changed_agent_files(self, new: "Manifest") -> list[str]:
        return [name for name, old in self.agent_files.items() if old and old != new.agent_files.get(name, old)]

    def differences(self, new: "Manifest") -> Iterator[str]:
        for key, (old, now) in self.changed_options(new).items():
            yield f"--{key.replace('_', '-')} was {old!s:.80} and is now {now!s:.80}"
        if files := self.changed_agent_files(new):
            yield f"the agent was changed, in {some_of(files)}"
        if self.program and new.program and {**self.program, "path": ""} != {**new.program, "path": ""}:
            yield f"the agent program was another build (version {self.program['version']})"
        if self.sandboxes != new.sandboxes:
            yield f"it ran in {some_of(self.sandboxes)} and would now run in {some_of(new.sandboxes)}"
        if changed := [name for name in self.tasks | new.tasks if self.tasks.get(name) != new.tasks.get(name)]:
            yield f"these tasks, or their scripts, were changed, added or left out: {some_of(changed)}"


class Run:
    """A run, finished or not, as its folder has it."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest

    @staticmethod
    def open(path: Path) -> "Run":
        if not (file := path / "run.json").exists():
            raise InputError(f"{path}: this is not a run's folder, since it has no run.json")
        return Run(path, validate(Manifest, parse_json(read_text(file, LARGEST_DATA), str(file)), str(file)))

    @staticmethod
    @contextmanager
    def begin(path: Path, manifest: Manifest, *, wait: bool = False) -> "Iterator[Run]":
        """Start the run or take it up again, with the folder locked against other processes."""
        try:
            path.mkdir(parents=True, exist_ok=True)
            lock = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise InputError(f"--out {path}: cannot make this folder: {error.strerror}") from None
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise InputError(f"--out {path}: another donegate is running in this folder") from None
            if not (path / "run.json").exists():
                if any(not entry.name.startswith(".") for entry in path.iterdir()):
                    raise InputError(f"--out {path}: this folder holds other files; name a new or an empty one")
                write_atomically(path / "run.json", manifest.model_dump_json(indent=2))
            run = Run.open(path)
            if differences := "; ".join(run.manifest.differences(manifest)):
                raise InputError(f"--out {path} holds a different run: {differences}. Name another folder.")
            yield run
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise DonegateError(f"--out {path}: {error.strerror}. Make room, and repeat the command.") from None
        finally:
            os.close(lock)

    @property
    def trials(self) -> list[Result]:
        return list(self.results())

    @property
    def summary(self) -> Summary:
        return Summary.of(self.results())

    @property
    def label(self) -> str | None:
        return self.manifest.settings.get("label")

    @cached_property
    def sequential_test(self) -> SequentialTest | None:
        return sequential_test(self.manifest.settings)

    @property
    def most_trials(self) -> int:
        """Of one task."""
        return self.sequential_test.cap if self.sequential_test else int(self.manifest.settings["trials"])

    def results(self) -> Iterator[Result]:
        """One at a time, for runs too large to hold."""
        for task in self.manifest.tasks:
            yield from self.results_of(task)

    def results_of(self, task: str, on_damaged: Callable[[str], None] = lambda _: None) -> Iterator[Result]:
        for trial in range(1, self.most_trials + 1):
            if result := self.result(task, trial, on_damaged):
                yield result

    def result(self, task: str, trial: int, on_damaged: Callable[[str], None] = lambda _: None) -> Result | None:
        file = self.folder(task, trial) / "result.json"
        try:
            # The first release did not record the version of its rules.
            return Result.model_validate({"judge_version": 1, **json.loads(file.read_bytes())})
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError, RecursionError):
            on_damaged(str(file))
            return None

    def trajectory(self, result: Result) -> Trajectory:
        file = self.folder(result.task, result.trial) / "trajectory.json"
        return atif.read(json.loads(read_text(file, LARGEST_DATA)))

    def folder(self, task: str, trial: int) -> Path:
        name = re.sub(r"[^\w.-]|^\.", "_", task, flags=re.ASCII)[:100]
        if name != task or name.endswith((".json", ".jsonl")):  # keep such names apart
            name += "-" + hashlib.sha256(task.encode(errors="replace")).hexdigest()[:8]
        return self.path / name / str(trial)

    def fresh_folder(self, task: str, trial: int) -> Path:
        folder = self.folder(task, trial)
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            self.discard(task, trial)
            folder.mkdir()
        return folder

    def discard(self, task: str, trial: int) -> None:
        folder = self.folder(task, trial)
        with suppress(OSError):
            (folder / "result.json").unlink()  # first, so that a kill leaves no result without its files
        shutil.rmtree(folder, ignore_errors=True)

    def save(self, result: Result) -> None:
        """This ends the trial, so its other files must be there."""
        file = self.folder(result.task, result.trial) / "result.json"
        write_atomically(file, json.dumps(result.model_dump(), indent=2))


def write_work(folder: Path, trajectory: Trajectory, first: Changes | None, final: Changes | None) -> None:
    (folder / "trajectory.json").write_text(json.dumps(atif.write(trajectory), indent=1, default=str))
    if final is not None:
        (folder / "patch.diff").write_bytes(as_patch(final).encode())
    if first is not None and first != final:
        (folder / "first.diff").write_bytes(as_patch(first).encode())


def new_folder_name() -> Path:
    return Path("donegate-runs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{os.urandom(2).hex()}")
