"""A finished trial, as expectations see it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from donegate.errors import CheckError
from donegate.expect.vocabulary import Expectation
from donegate.files import inside_workspace, validate
from donegate.text import printable
from donegate.trajectory.listing import numbered
from donegate.trajectory.model import Call, Trajectory
from donegate.verdict import Ending, Finding
from donegate.work.changes import Changes, File

_NO_CALLS = "the agent records no calls, so this can't be told; a command can write them to $DONEGATE_TRANSCRIPT"
_NO_TOKENS = "the agent records no tokens, so this can't be told"
_WITHOUT_A_MODEL = ("script", "reference", "noop")


@dataclass(frozen=True)
class CheckedExpectation:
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
        if self.calls_are == "unrecorded":
            raise CheckError(_NO_CALLS)
        return self.trajectory.agent_steps

    @property
    def tokens(self) -> int:
        used = self.trajectory.usage.input_tokens + self.trajectory.usage.output_tokens
        if not used and self.trajectory.agent.partition(":")[0] not in _WITHOUT_A_MODEL:
            raise CheckError(_NO_TOKENS)
        return used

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

    def check(self, expectation: "Expected") -> CheckedExpectation:
        """Raises CheckError where it can't be told: that is never a pass."""
        if not isinstance(expectation, Expectation):
            return self._ask(expectation)
        if (expectation.needs_calls or expectation.is_budget) and self.calls_are == "irrelevant":
            return CheckedExpectation(str(expectation), None, "skipped for a reference solution")
        shown = f"\n{numbered(self.calls)}" if expectation.needs_calls else ""
        complaint = expectation.complaint(self)
        return CheckedExpectation(str(expectation), not complaint, complaint and printable(complaint + shown))

    def _ask(self, function: Callable[["FinishedTrial"], object]) -> CheckedExpectation:
        name = (function.__doc__ or "").strip().partition("\n")[0] or getattr(function, "__name__", "a function")
        try:
            answer = function(self)
        except (AssertionError, FileNotFoundError) as error:
            return CheckedExpectation(name, False, printable(f"{type(error).__name__}: {error}"))
        except Exception as error:
            raise CheckError(f"the expectation {name!r} raised {type(error).__name__}: {error}") from error
        if inspect.iscoroutine(answer):  # which is true, though nothing in it has run
            answer.close()
            raise CheckError(f"the expectation {name!r} is never awaited; write it with a plain `def`")
        passed = answer is None or bool(answer)
        return CheckedExpectation(name, passed, "" if passed else f"it returned {answer!r}")


Expected = Expectation | Callable[[FinishedTrial], object]
