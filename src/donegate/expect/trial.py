"""A finished trial, of which expectations can be checked."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from donegate.errors import CheckError, Outage, UnusableWork
from donegate.expect.record import TrialRecord
from donegate.expect.vocabulary import Expectation
from donegate.files import validate
from donegate.text import printable
from donegate.trajectory.listing import numbered


@dataclass(frozen=True)
class CheckedExpectation:
    description: str
    passed: bool | None
    reason: str

    @property
    def complaint(self) -> str:
        return f"expected: {self.description}\n{self.reason}"


class Unmet(AssertionError):
    def __init__(self, checked: CheckedExpectation) -> None:
        super().__init__(checked.complaint)
        self.checked = checked


def unmet(name: str, error: BaseException) -> CheckedExpectation:
    """What a function of that name has found, if it raised this."""
    if isinstance(error, Unmet):
        return error.checked
    return CheckedExpectation(name, False, printable(f"{type(error).__name__}: {error}"))


def name_of(function: Callable[..., object]) -> str:
    return (function.__doc__ or "").strip().partition("\n")[0] or getattr(function, "__name__", "a function")


@dataclass(frozen=True, repr=False)
class FinishedTrial(TrialRecord):
    def expect(self, **keys: Any) -> None:
        """Assert what an `[[expect]]` table with these keys would."""
        __tracebackhide__ = True
        checked = self.check(validate(Expectation, keys, "expect"))
        if checked.passed is False:
            raise Unmet(checked)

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
        name = name_of(function)
        try:
            answer = function(self)
        except (AssertionError, FileNotFoundError) as error:
            return unmet(name, error)
        except (Outage, UnusableWork):
            raise
        except Exception as error:
            raise CheckError(f"the expectation {name!r} raised {type(error).__name__}: {error}") from error
        if inspect.iscoroutine(answer):  # which is true, though nothing in it has run
            answer.close()
            raise CheckError(f"the expectation {name!r} is never awaited; write it with a plain `def`")
        passed = answer is None or bool(answer)
        return CheckedExpectation(name, passed, "" if passed else f"it returned {answer!r}")


Expected = Expectation | Callable[[FinishedTrial], object]
