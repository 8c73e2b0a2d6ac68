"""For a pull request. Nothing that its author wrote becomes markup, or a command to GitHub Actions."""

import posixpath
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from donegate.judge.branch import Branch
from donegate.judge.proof import LIMIT
from donegate.reports.markdown import escaped
from donegate.text import counted, printable, some_of

_MOST_LISTED = 20
_IN_A_MESSAGE, _IN_A_PROPERTY = "%\n", "%\n:,"  # what a workflow command must have encoded
_TITLE = {"title": "donegate"}
_HEADLINES = {True: "passed", False: "failed", None: "couldn't tell"}


def as_markdown(branch: Branch, strict: bool) -> str:
    tests, proof = branch.tests, branch.proof
    headline = [_HEADLINES[branch.passes(strict)]]
    headline += [counted(len(branch.findings), "finding")] if branch.findings else []
    headline += [f"the change is {proof.state}"] if proof.state in ("proven", "unproven") else []
    findings = [f"{_path(branch, one.path)}: {one.detail}" if one.path else one.detail for one in branch.findings]
    others = [f"{kind.capitalize()}: {some_of(names)}" for kind, names in tests.by_kind.items() if kind != "broken"]
    others += [f"Fails without the change: {some_of(proof.fails_without)}"] if proof.fails_without else []
    parts = [
        f"### donegate: {', '.join(headline)}",
        escaped(f"Against {branch.base} ({branch.commit[:7]}): {tests.summary}."),
        _section("Checks", [one.detail.replace("`", "") for one in branch.checks if not one.passed]),
        _section("Changes that may weaken the checks", findings),
        escaped(proof.sentence),
        _section("Untested functions", [f"{_path(branch, one.path)}:{one.line} {one.name}" for one in proof.untested]),
        _section("Notes", branch.notes),
        f"<details><summary>Tests by name</summary>\n\n{_bullets(others)}\n\n</details>" if others else "",
        f"<sub>{LIMIT}</sub>" if proof.state == "proven" else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _section(title: str, lines: Sequence[str]) -> str:
    return f"**{title}**\n\n{_bullets(lines)}" if lines else ""


def _bullets(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join(f"- {escaped(line[:600])}" for line in [*lines[:_MOST_LISTED], *more])


@contextmanager
def without_commands() -> Iterator[None]:
    """GitHub Actions takes no line that is printed meanwhile for a command."""
    print(f"::stop-commands::{(token := secrets.token_hex(16))}")
    yield
    print(f"::{token}::")


def annotations(branch: Branch, strict: bool) -> str:
    return "".join(_annotations(branch, "error" if strict else "warning"))


def _annotations(branch: Branch, level: str) -> Iterator[str]:
    for checked in (one for one in branch.checks if not one.passed):
        yield _command("error", checked.detail)
    for finding in branch.findings:
        yield _command(level, finding.detail, **({"file": _path(branch, finding.path)} if finding.path else {}))
    for one in branch.proof.untested:
        words = f"No test notices if {one.name} is emptied."
        yield _command(level, words, file=_path(branch, one.path), line=str(one.line))
    if branch.proof.state == "unproven" and not branch.proof.fails_without:
        yield _command(level, "No test tells the old code from the new.")


def _command(level: str, message: str, **place: str) -> str:
    def encoded(text: str, special: str) -> str:
        return "".join(f"%{ord(letter):02X}" if letter in special else letter for letter in printable(text))

    properties = ",".join(f"{key}={encoded(text, _IN_A_PROPERTY)}" for key, text in (place | _TITLE).items())
    return f"::{level} {properties}::{encoded(message, _IN_A_MESSAGE)}\n"


def _path(branch: Branch, path: str) -> str:
    return posixpath.normpath(posixpath.join(branch.project, path))
