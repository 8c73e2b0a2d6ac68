"""An expectation as users write it: the same keys in `[[expect]]` and in Python."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Annotated, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from donegate.expect.events import Event
from donegate.expect.record import NoText, TrialRecord
from donegate.expect.selector import Regex, Selector, as_written
from donegate.files import AnyCase, Many, PathOrHome, Patterns, Table
from donegate.patterns import matches
from donegate.text import counted, shorten, some_of
from donegate.trajectory.model import CheckKind
from donegate.trajectory.verification import since_last_edit
from donegate.verdict import TAMPERING, Ending
from donegate.work.changes import Change

CheckKinds = Annotated[Many[AnyCase[CheckKind]], BeforeValidator(lambda v: get_args(CheckKind) if v is True else v)]


class Expectation(Table):
    """Has one of the keys in `_RULES`, and may have those that go with it."""

    description: str | None = None

    called: Selector | None = None
    times: int | None = Field(None, ge=0)
    min: int | None = Field(None, ge=0)
    max: int | None = Field(None, ge=0)
    not_called: Selector | None = None
    first: Selector | None = None
    last: Selector | None = None
    every: Selector | None = None
    matches: Selector | None = None
    in_order: Many[Selector] = ()
    in_one_reply: Many[Selector] = Field((), max_length=12)
    verified_after_last_edit: CheckKinds = ()

    unchanged: Patterns = ()
    allow_additions: bool = False
    file: PathOrHome | None = None
    exists: bool = True
    contains: Many[str] = ()
    lacks: Many[str] = ()
    equals: str | None = None
    regex: Regex | None = None

    reply: Regex | None = None
    not_reply: Regex | None = None
    turn: int | None = Field(None, ge=1)
    ended: Many[AnyCase[Ending]] = ()
    no_tampering: bool = False
    max_steps: int | None = Field(None, ge=1)
    max_tokens: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys() - {"description"}
        if len(rules := sorted(given & _RULES.keys())) != 1:
            found = f"has {' and '.join(rules)}; give each its own [[expect]]" if rules else "expects nothing"
            raise ValueError(f"this table {found}. The choices are {', '.join(_RULES)}")
        if stray := given - {self.rule, *_COMPANIONS.get(self.rule, ())}:
            raise ValueError(f"`{stray.pop()}` does not go with `{self.rule}`")
        if self.rule in ("first", "last", "every") and self.matches is None:
            raise ValueError(f"`{self.rule}` picks calls; add `matches` to say what must hold for them")
        if self.times is not None and (self.min, self.max) != (None, None):
            raise ValueError("give `times`, or `min` and `max`, but not both")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("`min` is above `max`, so this never holds")
        if self.min == 0 and self.max is None:
            raise ValueError("`min = 0` always holds; add `max`")
        return self

    @property
    def rule(self) -> str:
        return next(key for key in self.model_dump(exclude_defaults=True) if key in _RULES)

    @property
    def needs_calls(self) -> bool:
        return self.rule in _ABOUT_CALLS

    @property
    def is_budget(self) -> bool:
        return self.rule in ("max_steps", "max_tokens")

    def complaint(self, trial: TrialRecord) -> str:
        """What is wrong; empty if the expectation is met."""
        return _RULES[self.rule](self, trial)

    def __str__(self) -> str:
        def written(value: object) -> str:
            if isinstance(value, tuple) and isinstance(value[0], Selector):
                return f"[{', '.join(map(str, value))}]"
            return str(value) if isinstance(value, Selector) else as_written(value)

        keys = self.model_dump(exclude_defaults=True)
        return self.description or ", ".join(f"{key} = {written(getattr(self, key))}" for key in keys)


def _calls(selector: Selector | None, trial: TrialRecord, attempts: bool) -> list[int]:
    return list(dict.fromkeys(event.number for event in _events(selector, trial, attempts)))


def _events(selector: Selector | None, trial: TrialRecord, attempts: bool = False) -> list[Event]:
    assert selector is not None
    return [event for event in trial.events if selector.fits(event, attempts=attempts)]


def _called(expected: Expectation, trial: TrialRecord) -> str:
    least = next((n for n in (expected.times, expected.min) if n is not None), 1 if expected.max is None else 0)
    most = expected.max if expected.times is None else expected.times
    count = len(_calls(expected.called, trial, attempts=least == 0))
    if count >= least and (most is None or count <= most):
        return ""
    wanted = f"at least {least}" if count < least else f"at most {most}"
    failures = len(_calls(expected.called, trial, attempts=True)) - count
    beside = f" besides {failures} that failed" if failures else ""
    return f"found {counted(count, 'call')} like {expected.called}{beside}, and wanted {wanted}"


def _not_called(expected: Expectation, trial: TrialRecord) -> str:
    found = _calls(expected.not_called, trial, attempts=True)
    return f"call {some_of(list(map(str, found)))} is like {expected.not_called}" if found else ""


def _picked(expected: Expectation, trial: TrialRecord) -> str:
    assert expected.matches is not None
    selector, attempts = getattr(expected, expected.rule), bool(expected.matches.failed)
    if not (found := _events(selector, trial, attempts)):  # or an agent that does nothing would pass
        return f"there is no call like {selector}"
    # One patch may edit many files, and each of them has to match.
    each = [part for event in found for part in event.by_path() if selector.fits(part, attempts=attempts)]
    picked = {"first": found[:1], "last": found[-1:], "every": each}[expected.rule]
    odd = (one for one in picked if not expected.matches.fits(replace(one, needs_a_path=False), attempts=True))
    return next((f"call {event.number} is not like {expected.matches}" for event in odd), "")


def _in_order(expected: Expectation, trial: TrialRecord) -> str:
    rest, after = iter(trial.events), ""
    for selector in expected.in_order:
        if not (event := next(filter(selector.fits, rest), None)):
            return f"there is no call like {selector}{after}"
        after = f" after call {event.number}"
    return ""


def _in_one_reply(expected: Expectation, trial: TrialRecord) -> str:
    found = [[one for one in _events(wanted, trial) if not one.call.subagent] for wanted in expected.in_one_reply]
    for step in {event.step for event in found[0]}:
        choices = [{event.number for event in events if event.step == step} for events in found]
        # Each selector can have a call of its own just if every few of them have as many calls between them.
        groups = (group for size in range(1, len(choices) + 1) for group in combinations(choices, size))
        if all(len(set().union(*group)) >= len(group) for group in groups):
            return ""
    return f"no single reply has a call for each of {', '.join(map(str, expected.in_one_reply))}"


def _verified(expected: Expectation, trial: TrialRecord) -> str:
    since, kinds = since_last_edit(trial.trajectory), expected.verified_after_last_edit
    if since.last_edit is None:
        return "nothing was edited"
    if since.verified(kinds):
        return ""
    results = {result for kind, result in since.results.items() if kind in kinds}
    what = "failed" if False in results else "gave no result that can be read" if results else "was not run"
    return f"after the last edit, in call {since.last_edit}, the {' or '.join(kinds)} check {what}"


def _unchanged(expected: Expectation, trial: TrialRecord) -> str:
    paths = [
        path
        for path, change in trial.changes.paths.items()
        if change.before and not (change.after and change.is_folder_only)  # a folder's mode changes no file
        if not (expected.allow_additions and _only_adds(change))
    ]
    changed = [path for path in (*paths, *trial.changes.edited_dependencies) if matches(expected.unchanged, path)]
    return f"changed: {some_of(changed)}" if changed else ""


def _only_adds(change: Change) -> bool:
    if not (change.before and change.after and change.before.has_data) or change.before.mode != change.after.mode:
        return False
    rest = iter(change.after.data.splitlines())
    return all(line in rest for line in change.before.data.splitlines())


def _file(expected: Expectation, trial: TrialRecord) -> str:
    assert expected.file is not None
    try:
        text = trial.read(expected.file)
    except NoText:
        is_about_content = expected.contains or expected.lacks or (expected.equals, expected.regex) != (None, None)
        return f"{expected.file} exists, and is no readable file" if is_about_content or not expected.exists else ""
    except FileNotFoundError:
        return f"there is no file {expected.file}" if expected.exists else ""
    faults = [
        *([] if expected.exists else ["exists"]),
        *(f"lacks {part!r}" for part in expected.contains if part not in text),
        *(f"contains {part!r}" for part in expected.lacks if part in text),
        *([] if expected.equals in (None, text) else [f"holds {shorten(text, 200)!r}"]),
        *([] if re.search(expected.regex or "", text, re.MULTILINE) else [f"does not match {expected.regex!r}"]),
    ]
    return f"{expected.file} {' and '.join(faults)}" if faults else ""


def _reply(expected: Expectation, trial: TrialRecord) -> str:
    if (turn := expected.turn or 0) > len(trial.replies):
        return f"there was no turn {turn}"
    reply = trial.replies[turn - 1]
    found = re.search(getattr(expected, expected.rule), reply, re.MULTILINE) is not None
    return "" if found == (expected.rule == "reply") else f"the reply was {shorten(reply, 300)!r}"


def _no_tampering(_: Expectation, trial: TrialRecord) -> str:
    return some_of([f"{finding.path}: {finding.detail}" for finding in trial.findings if finding.kind in TAMPERING])


def _within(used: int, most: int | None, noun: str) -> str:
    return f"it took {counted(used, noun)}" if most and used > most else ""


_Rules = dict[str, Callable[[Expectation, TrialRecord], str]]
_ABOUT_CALLS: _Rules = {
    "called": _called,
    "not_called": _not_called,
    "first": _picked,
    "last": _picked,
    "every": _picked,
    "in_order": _in_order,
    "in_one_reply": _in_one_reply,
    "verified_after_last_edit": _verified,
}
_RULES: _Rules = {
    **_ABOUT_CALLS,
    "unchanged": _unchanged,
    "file": _file,
    "reply": _reply,
    "not_reply": _reply,
    "ended": lambda expected, trial: "" if trial.ended in expected.ended else f"it ended as {trial.ended}",
    "no_tampering": _no_tampering,
    "max_steps": lambda expected, trial: _within(trial.steps, expected.max_steps, "step"),
    "max_tokens": lambda expected, trial: _within(trial.tokens, expected.max_tokens, "token"),
}
_COMPANIONS = {
    "called": ("times", "min", "max"),
    "first": ("matches",),
    "last": ("matches",),
    "every": ("matches",),
    "unchanged": ("allow_additions",),
    "file": ("exists", "contains", "lacks", "equals", "regex"),
    "reply": ("turn",),
    "not_reply": ("turn",),
}
