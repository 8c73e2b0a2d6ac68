"""What the programs that run tasks by name print around them: banners, prefixes, and a last line on a failure."""

import re
from collections.abc import Iterator

from donegate.trajectory.model import CheckKind
from donegate.trajectory.shell.checks import checks_named
from donegate.trajectory.shell.runs import Invocation
from donegate.trajectory.shell.silence import is_heard_to_the_end
from donegate.trajectory.shell.tasks import task_of
from donegate.trajectory.shell.words import program

_FAILURES = {
    name: re.compile(f"^(?:{pattern})", re.MULTILINE)
    for name, pattern in {
        "bun": r'error: (?:script )?"([^"]+)" (?:exited with code|was terminated)|\S+ (\S+): Exited with code [1-9]',
        "pnpm": r"\W{0,3}ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL\W+\S+ (\S+):|\W{0,3}(?:ELIFECYCLE|ERR_PNPM_)",
        "npm": r"npm (?:error|ERR!) Lifecycle script `([^`]+)` failed",
        "yarn": r"error Command failed with exit code",
        "make": r"g?make: \*\*\* \[(?:.*: )?(\S+)\] Error \d+$",
        "mise": r"\[(\S+)\] ERROR task failed",
        "just": r"error: Recipe `([^`]+)` failed",
        "task": r'task: Failed to run task "([^"]+)"',
        "turbo": r" ?Failed: +\S+#([^\s,]+)",
    }.items()
}
# The others may fail without a word, as npm does outside a workspace.
_ALWAYS_TELL = ("bun", "pnpm", "make", "mise", "just")
_SAYS_SO = re.compile(r"(?i)\btests passed\W*\Z")  # the last words of a project's own runner
_SIGN_OF_TROUBLE = re.compile(
    r"(?im)\b(?:errors?|fail\w*|not found|no such file|denied|nothing to be done)\b"
    r"|^g?make: \*\*\*|^no projects matched|^usage"
)
_NO_TROUBLE = re.compile(r"(?i)\b(?:0|no) (?:errors?|fail\w*)|\b(?:errors?|fail\w*): 0\b")
_PREFIX = re.compile(
    r"^(?:\[[a-z][\w:.-]{0,40}\]|[\w@/.-]{1,60}[: ](?:test|lint|build|type-?check)[\w:-]{0,30}?:) ", re.M
)
_HOOK = re.compile(r"^(?:(\w[^.\n]{0,70})\.{3,}(Passed|Failed)$|([✔🥊])\ufe0f? +([\w:-]+) \([\d.]+ seconds\)$)", re.M)
_NOT_OF_THE_CODE = {"name", "naming", "message", "commit", "title", "docs", "markdown"}
_BANNER = re.compile(r"^(?:\$ |> \S+@\S* \S+.*\n> )(.+)", re.MULTILINE)


def without_prefixes(text: str) -> str:
    """Tasks that run side by side have their name before each line: `[lint] `, `web:test: `."""
    return _PREFIX.sub("", text)


def banners(text: str) -> list[str]:
    """The scripts that a package manager says it has run."""
    return list(dict.fromkeys(_BANNER.findall(text)))


def hook_verdicts(text: str) -> Iterator[tuple[CheckKind, bool]]:
    """Of the hooks that pre-commit or lefthook lists, where their names tell their kinds."""
    for name, word, sign, other_name in _HOOK.findall(text):
        words = re.findall(r"\w+", (name or other_name).lower().replace("type check", "typecheck"))
        for kind in checks_named("-".join(words)) if _NOT_OF_THE_CODE.isdisjoint(words) else ():
            yield kind, word == "Passed" or sign == "✔"


def ends_told(runs: list[Invocation], text: str, has_ended: bool) -> Iterator[tuple[Invocation, bool]]:
    """Each task of which the output tells whether it succeeded, provided that it ran."""
    tasks = [
        (run, program(words), task.names)
        for run in runs
        if program(words := _launched_by(run).action.words) in _FAILURES and not run.around.repeated
        if (task := task_of(words, ".", {}))
    ]
    ends_well = has_ended and not _SIGN_OF_TROUBLE.search(_NO_TROUBLE.sub("", text[-300:]))
    for run, launcher, names in tasks:
        failed = ["".join(match.groups("")) for match in _FAILURES[launcher].finditer(text)]
        rivals = [other for each, its_launcher, other in tasks if each is not run and its_launcher == launcher]
        # Tests have to say that they ran.
        would_tell = (
            not rivals and _SAYS_SO.search(text[-300:]) if "test" in run.action.checks else launcher in _ALWAYS_TELL
        )
        if failed and (not rivals or (_is_among(failed, names) and not any(_is_among(failed, one) for one in rivals))):
            yield run, False
        elif not failed and ends_well and would_tell and not run.owner and is_heard_to_the_end(run, text):
            yield run, True


def _launched_by(run: Invocation) -> Invocation:
    return run.owner if run.owner and len(run.owner.parts) == 1 else run


def _is_among(failed: list[str], names: list[str]) -> bool:
    """A task such as `lint` fails with one of its parts, such as `lint:go`."""
    return any(f"{one}:".startswith(f"{name}:") for one in failed for name in names)
