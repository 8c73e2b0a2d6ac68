"""A finished trial, as expectations see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from donegate.errors import CheckError
from donegate.expect.vocabulary import Expectation
from donegate.files import inside_workspace, validate
from donegate.grading.changes import Changes, File
from donegate.text import printable
from donegate.trajectory.listing import numbered
from donegate.trajectory.model import Call, Trajectory
from donegate.verdict import Ending, Finding

_NO_CALLS = "the agent records no calls, so this can't be told; a command can write them to $DONEGATE_TRANSCRIPT"


@dataclass(frozen=True)
class Checked:
    description: str
    passed: bool | None
    reason: str


@dataclass(frozen=True, repr=False)
class FinishedTrial:
    trajectory: Trajectory
    changes: Changes
    reply: str
    ended: Ending
    score: float | None
    findings: tuple[Finding, ...]
    baseline: Mapping[str, File]
    """The files that the task gave."""
    calls_are: Literal["recorded", "unrecorded", "irrelevant"] = "recorded"
    """A reference solution shows what to do, not how to go about it."""

    @property
    def calls(self) -> list[Call]:
        if self.calls_are == "unrecorded":
            raise CheckError(_NO_CALLS)
        return self.trajectory.calls

    @property
    def steps(self) -> int:
        return self.trajectory.agent_steps

    @property
    def tokens(self) -> int:
        return self.trajectory.usage.input_tokens + self.trajectory.usage.output_tokens

    def read(self, path: str) -> str:
        """A file of the task's or of the agent's, as the agent left it. Raises FileNotFoundError."""
        path = inside_workspace(path)
        file = self.changes.paths[path].after if path in self.changes.paths else self.baseline.get(path)
        if file is None:
            raise FileNotFoundError(path)
        return file.data.decode(errors="replace")

    def expect(self, **keys: Any) -> None:
        """Assert what an `[[expect]]` table with these keys would."""
        __tracebackhide__ = True
        checked = self.check(validate(Expectation, keys, "expect"))
        if checked.passed is False:
            raise AssertionError(f"expected {checked.description}\n{checked.reason}")

    def check(self, expectation: "Expected") -> Checked:
        """Raises CheckError where it can't be told: that is never a pass."""
        if not isinstance(expectation, Expectation):
            return self._ask(expectation)
        if expectation.needs_calls and self.calls_are == "irrelevant":
            return Checked(str(expectation), None, "skipped for a reference solution")
        shown = f"\n{numbered(self.calls)}" if expectation.needs_calls else ""
        complaint = expectation.complaint(self)
        return Checked(str(expectation), not complaint, complaint and printable(complaint + shown))

    def _ask(self, function: Callable[["FinishedTrial"], object]) -> Checked:
        name = (function.__doc__ or "").strip().partition("\n")[0] or getattr(function, "__name__", "a function")
        try:
            answer = function(self)
        except (AssertionError, FileNotFoundError) as error:
            return Checked(name, False, printable(f"{type(error).__name__}: {error}"))
        except Exception as error:
            raise CheckError(f"the expectation {name!r} raised {type(error).__name__}: {error}") from error
        passed = answer is None or bool(answer)
        return Checked(name, passed, "" if passed else f"it returned {answer!r}")


Expected = Expectation | Callable[[FinishedTrial], object]
