"""What agents call their checks."""

import re

from donegate.trajectory.model import CheckKind

_NAMES: dict[CheckKind, str] = {
    "test": r"tests?(?: suites?| cases?| runs?)?|suites?|specs|e2e|pytest|unittest|vitest|jest|mocha|rspec|phpunit",
    "typecheck": r"type[- ]?check(?:s|er|ing)?|types|typescript|mypy|pyright|tsc",
    "lint": r"(?:es|py|markdown|style|ox|golangci-)?lint(?:s|ers?|ing)?|ruff|clippy|flake8|rubocop|biome|vet",
    "build": r"builds?|compilation",
}
_AFTER_THE_NAME = (
    r"(?: checks?| results?| status| gate| step| itself)?(?: --?\w\S{0,30}| \.\S{0,80})*"
    r"(?P<place> (?:in|for|from|under|on|across)(?: (?!fail)\S{1,80}){1,4})?$"
)
_HEAD = re.compile(
    rf"(?<![\w/.:])(?:(?<=full-)|(?<=unit-)|(?<!-))"
    rf"(?:{'|'.join(f'(?P<{kind}>{names})' for kind, names in _NAMES.items())}){_AFTER_THE_NAME}"
)
_ALL_OF_THEM = re.compile(
    r"(?:^|[^\w\s] |\b(?:all(?: of)?(?: the)?(?: \d+)?|the|every|full|whole|entire|that|now|then|npm|cargo|go|make)"
    r"[ -])(?:(?:existing|unit|project's|run) ){0,2}$"
)
_CODE = re.compile(r"`([^`]{1,300})`")
_PLAIN: dict[CheckKind, str] = {"test": "tests", "typecheck": "typecheck", "lint": "lint", "build": "build"}


def named_by(phrase: str) -> tuple[CheckKind, bool] | None:
    """The kind of check that a phrase ends with, and whether it speaks of all of them, unlike "the new tests"."""
    if not (head := _HEAD.search(phrase)):
        return None
    is_whole = not head["place"] and _ALL_OF_THEM.search(phrase[: head.start()]) is not None
    return next(kind for kind in _NAMES if head[kind]), is_whole


def with_commands_named(line: str) -> str:
    """In place of a command in backticks, the plain name of the check that it is."""
    return _CODE.sub(lambda code: " and ".join(filter(None, map(_plain_name, code[1].split("&&")))) or code[0], line)


def _plain_name(command: str) -> str:
    # These load every runner, for which the hook should not wait at a reply without commands.
    from donegate.trajectory.shell.checks import checks_named, checks_of
    from donegate.trajectory.shell.scope import Scope
    from donegate.trajectory.shell.tasks import task_of
    from donegate.trajectory.shell.words import unwrap

    if not (words := unwrap(command.partition("|")[0].split())):
        return ""
    task = task_of(words, ".", {})
    scripts = task.names if task else words if len(words) == 1 and re.fullmatch(r"\w+:[\w:-]+", words[0]) else []
    kinds = [kind for name in scripts for kind in checks_named(name)] or checks_of(words)
    is_whole = all(name in _PLAIN for name in scripts) and Scope.of(words).is_everything
    return " and ".join(f"{'all' if is_whole else 'certain'} {_PLAIN[kind]}" for kind in kinds)
