"""What the agent and the user are told at a stop."""

from collections.abc import Iterator, Sequence

from donegate.hooks.place import Place
from donegate.judge.in_checkout import Age, Ages, Outcome
from donegate.judge.results import UNNAMED, named
from donegate.judge.roll_calls import RAN
from donegate.text import counted, shorten, some_of
from donegate.verdict import Finding, Verdict

LEFT_FAILING = "LEFT FAILING"
OFFER = (
    "If a failure is unrelated to the request, was asked for, or waits for the user's answer, leave it and reply "
    f'with a line that starts with "{LEFT_FAILING}:" and says why. The user will see it.'
)

_MOST_FINDINGS = 10
_SHOWN_OUTPUT = 3000
_UNCHECKED = {"test": "tests", "typecheck": "types", "lint": "lint", "build": "build"}
_FAILURES: dict[Age, str] = {"new": "new failure", "old": "old failure", "unknown": "failure"}


def verdict_on(places: Sequence[Place]) -> Verdict:
    """For the gate. One sure failure outweighs any doubt."""
    heard = [(place, outcome) for place in places for outcome in place.outcomes]
    failed = [(place, outcome) for place, outcome in heard if place.refusable(outcome)]
    if not failed:
        is_sure = all(outcome.result and outcome.result.is_whole for _, outcome in heard)
        return Verdict(1 if is_sure else None)
    reason = "\n".join(line for place, outcome in failed for line in _reasons(place, outcome))
    output = "\n".join(shorten(one.result.output, _SHOWN_OUTPUT // len(failed)) for _, one in failed if one.result)
    passed = sum(bool(outcome.result) for _, outcome in heard) - len(failed)
    return Verdict(passed / len(heard), reason, output=output)


def _reasons(place: Place, outcome: Outcome) -> Iterator[str]:
    assert outcome.result
    names = place.refusable(outcome)
    old, others = ([name for name in names if (outcome.ages[name] == "old") is wanted] for wanted in (True, False))
    yield _labelled(place, outcome.result.describe(outcome.check.run, others + old))
    if not others:
        yield "It failed in the same way before your work, so this is an old failure."
    elif named(old):
        yield f"Of these, the old failures that were there before your work are: {some_of(named(old))}"
    if outcome.is_partial:
        yield "Only what failed last time was run. The rest follows when that passes."
    if place.contradicts_the_claim(outcome):
        yield "Your reply says that this check passes, and no excuse covers that."


def receipt(places: Sequence[Place]) -> str:
    """One line that says what was checked, what came of it, and what was not checked."""
    return ". ".join(_labelled(place, line) for place in places if (line := _receipt(place)))


def reminder(due: Sequence[Ages]) -> str:
    names = [name for ages in due for name in ages]
    return f"still failing when last checked: {_listed(named(names)) or 'a check'}" if names else ""


def _receipt(place: Place) -> str:
    results = [outcome.result for outcome in place.outcomes if outcome.result and not outcome.is_partial]
    with_tests = [result for result in results if result.roll_call.cases or result.roll_call.unnamed_passes]
    titles = {case.title for result in results for case in result.roll_call.cases if case.status in RAN}
    new = len(titles & place.weakening.new_tests.keys()) if titles and not place.work.is_empty else 0
    others = sum(not result.failure and result not in with_tests for result in results)
    flaky = [name for result in results for name in result.flaky]
    counts = [
        f"{sum(result.roll_call.passes for result in with_tests)} passed" if with_tests else "",
        f"{new} new" if new else "",
        f"{counted(others, 'other check' if with_tests else 'check')} passed" if others else "",
        *_failures(place.outcomes),
        f"{len(flaky)} flaky ({_listed(named(flaky)) or 'passed on a second try'})" if flaky else "",
    ]
    return "; ".join(filter(None, [", ".join(filter(None, counts)), *_not_checked(place)]))


def _failures(outcomes: Sequence[Outcome]) -> Iterator[str]:
    for age, noun in _FAILURES.items():
        names: list[str] = []
        for outcome in outcomes:
            own = [name for name, its_age in outcome.ages.items() if its_age == age]
            stands_alone = own and (age == "new" or not named(list(outcome.ages)))
            names += named(own) or ([f"`{outcome.check.run}`"] if stands_alone else [])
        if names:
            yield f"{counted(len(names), noun)} ({_listed(names)})"


def _not_checked(place: Place) -> Iterator[str]:
    for outcome in place.outcomes:
        if outcome.doubt:
            yield outcome.doubt
        if outcome.is_partial:
            yield "only what failed last time was run"
        elif outcome.result and UNNAMED in outcome.ages:
            yield f"other failures may hide behind those of `{outcome.check.run}`"
        if not outcome.result and (left := reminder([place.was_due_in(outcome.check)])):
            yield left
    if place.is_called_done and not place.outcomes:
        yield "no check applies to these files"
    checked = {kind for outcome in place.outcomes if outcome.result for kind in outcome.result.checked}
    if unchecked := [words for kind, words in _UNCHECKED.items() if kind in place.claimed - checked]:
        yield f"{' and '.join(unchecked)} not checked"


def proof_of(place: Place) -> str:
    return "" if place.proof.state == "not_needed" else _labelled(place, place.proof.summary)


def line_for(place: Place, finding: Finding) -> str:
    return _labelled(place, f"{finding.path}: {finding.detail}" if finding.path else finding.detail)


def question(findings: Sequence[str]) -> str:
    return (
        f"[donegate] These changes may weaken the checks:\n{bullets(findings)}\n"
        "Undo them, or explain in your reply why they are right. You are asked once, and the user is told."
    )


def bullets(findings: Sequence[str]) -> str:
    more = [f"and {len(findings) - _MOST_FINDINGS} more"] if len(findings) > _MOST_FINDINGS else []
    return "\n".join(f"- {line}" for line in [*findings[:_MOST_FINDINGS], *more])


def _listed(names: Sequence[str]) -> str:
    return some_of([" ".join(name.split())[:120] for name in names], 5)


def _labelled(place: Place, text: str) -> str:
    return f"In {place.label}: {text}" if place.label else text
