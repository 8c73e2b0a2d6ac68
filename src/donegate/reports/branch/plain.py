"""For a terminal, and for programs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from rich.text import Text

from donegate.judge.branch import Branch, Checked, passed_together
from donegate.judge.proof import LIMIT
from donegate.text import printable, some_of

OUTCOMES = {True: "passed", False: "failed", None: "error"}
_COLOURS = {True: "green", False: "red", None: "yellow"}


def line_for(checked: Checked) -> Text:
    return Text.assemble((OUTCOMES[checked.passed], _COLOURS[checked.passed]), " ", printable(checked.detail))


def checks_for_the_terminal(checks: Sequence[Checked]) -> Iterator[Text]:
    yield from (Text(printable(one.output)) for one in checks if one.output)
    yield from map(line_for, checks)


def for_the_terminal(branch: Branch, strict: bool) -> Iterator[Text]:
    yield from checks_for_the_terminal(branch.checks)
    lines = ["", f"Against {branch.base} ({branch.commit[:7]}): {branch.tests.summary}"]
    lines += [f"  {kind}: {some_of(names)}" for kind, names in branch.tests.by_kind.items()]
    lines += [f"Finding: {f'{one.path}: ' if one.path else ''}{one.detail}" for one in branch.findings]
    lines += [branch.proof.sentence]
    lines += (
        [f"  fails without the change: {some_of(branch.proof.fails_without)}"] if branch.proof.fails_without else []
    )
    lines += [f"  untested: {one.path}:{one.line} {one.name}" for one in branch.proof.untested]
    lines += [LIMIT] if branch.proof.state == "proven" else []
    yield from (Text(printable(line)) for line in [*lines, *branch.notes])
    if branch.passes(strict) is not branch.passes():
        yield Text.assemble(("failed", "red"), " ", branch.strict_reason)


def checks_as_json(checks: Sequence[Checked]) -> dict[str, Any]:
    passed = passed_together(checks)
    return {
        "outcome": OUTCOMES[passed],
        "score": None if passed is None else sum(bool(one.passed) for one in checks) / len(checks) if checks else 1.0,
        "reason": "\n".join(one.detail for one in checks if not one.passed) or "All checks passed.",
        "checks": [{"run": c.check.run, "cwd": c.check.cwd, "passed": c.passed, "detail": c.detail} for c in checks],
    }


def as_json(branch: Branch, strict: bool) -> dict[str, Any]:
    found = checks_as_json(branch.checks)
    if branch.passes(strict) is not branch.passes():
        found |= {"outcome": "failed", "reason": branch.strict_reason}
    proof = asdict(branch.proof)
    del proof["doubt"]
    return found | {
        "base": branch.commit,
        "tests": asdict(branch.tests),
        "findings": [asdict(finding) for finding in branch.findings],
        "proof": proof | {"reason": branch.proof.sentence},
        "notes": branch.notes,
    }
