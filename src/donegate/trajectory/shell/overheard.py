"""Checks that only the output tells of, since an unknown script, a git hook or another tool started them."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from posixpath import basename

from donegate.runners.summaries import Closed, together
from donegate.trajectory.model import Action, CheckKind
from donegate.trajectory.shell.checks import runner_of
from donegate.trajectory.shell.launchers import banners, hook_verdicts
from donegate.trajectory.shell.output import Output
from donegate.trajectory.shell.runs import Invocation
from donegate.trajectory.shell.tasks import task_of
from donegate.trajectory.shell.walk import Walk
from donegate.trajectory.shell.words import git_command, program

_HAVE_HOOKS = ("commit", "push", "merge", "rebase", "am")
_SHOW_WHAT_RAN_ELSEWHERE = ("gh", "glab", "curl", "wget", "tmux", "screen", "journalctl", "aws", "gsutil")
_READS_A_FILE = re.compile(r"\bopen\(|\.read_text\(|\breadFile|\b(z?cat|unzip)\b")
_LOG = re.compile(r"[\w.-]{1,100}\.log\b")
_HOLDS_NO_SUMMARY = re.compile(r"(^|/)VERSION$|\.(json|toml|ya?ml|lock)$")
_COMMITTED = re.compile(r"^\[.{1,200} [0-9a-f]{7,40}\] ", re.MULTILINE)
_MOST_BANNERS = 40


def overheard(walk: Walk, command: str, output: Output, proven: set[int]) -> dict[int, list[Action]]:
    """An action for each kind of check that the command does not name, under the `id` of the run that started it."""
    starters = [run for run in walk.runs if may_start_checks(run)]
    if not starters or _shows_old_output(walk.runs, command):
        return {}
    starter = max(starters, key=lambda run: (bool(run.action.checks), not _is_git(run.action.words, "push")))
    succeeded, is_git = _outcome(starter, walk, output, proven), program(starter.action.words) == "git"
    runs_scripts = is_git or task_of(starter.action.words, ".", {}) or program(starter.action.words) == "npm"
    results: dict[CheckKind, bool | None] = dict.fromkeys(
        _announced(output) if succeeded and runs_scripts else (), True
    )
    results |= _summed_up(_unclaimed(walk, command, output), starter, succeeded, output)
    for kind, passed in hook_verdicts(output.text):
        results[kind] = passed and results.get(kind) is not False
    named = {kind for run in walk.runs for kind in run.action.checks}
    if not results and not named and _is_named_like_a_check(starter):
        results["lint"] = succeeded
    # A commit's message says nothing of how much its hooks check.
    heard = Action("shell", words=["git"] if is_git else starter.action.words, outside=starter.action.outside)
    actions = [replace(heard, checks=[kind], passed=passed) for kind, passed in results.items() if kind not in named]
    return {id(starter.owner or starter): actions}


def may_start_checks(run: Invocation) -> bool:
    action = run.action
    if run.parts or not action.words or run.around.background or run.around.discarded or _shows_text(action):
        return False
    is_a_task = bool(action.checks) and runner_of(action.words) is None
    return action.opaque or is_a_task or _is_git(action.words, *_HAVE_HOOKS)


def _outcome(starter: Invocation, walk: Walk, output: Output, proven: set[int]) -> bool | None:
    if starter.ends.ok in proven or (_is_git(starter.action.words, "commit") and _COMMITTED.search(output.text)):
        return True
    return False if starter.ends.failed in proven or walk.ends.failed in proven else None


def _unclaimed(walk: Walk, command: str, output: Output) -> dict[CheckKind, list[Closed]]:
    """The closings that are neither those of a runner that the command names, nor the command's own text."""
    runners = {runner_of(run.action.words) for run in walk.runs if run.action.checks}
    closings, own_text = defaultdict(list), command.replace("\\n", "\n")
    for closing in output.closings:
        is_plain = closing.in_roll_call or closing.kind != "lint"  # what `go vet` prints, the compiler does too
        if is_plain and closing.runner.name not in runners and closing.text.strip() not in own_text:
            closings[closing.kind].append(closing)
    return closings


def _summed_up(
    closings: dict[CheckKind, list[Closed]], starter: Invocation, succeeded: bool | None, output: Output
) -> dict[CheckKind, bool | None]:
    results: dict[CheckKind, bool | None] = {}
    for kind, own in closings.items():
        passed = together([closing.summary for closing in own]).passed
        if passed and (succeeded is False or output.may_lack_a_failure(own, starter)):
            results[kind] = None
        elif passed or not succeeded or kind == "test":  # Else it was advice, or a test let a linter fail on purpose.
            results[kind] = passed
    return results


def _is_named_like_a_check(run: Invocation) -> bool:
    """Of what kind it is can't be told, so it counts as the one that proves least."""
    task = task_of(run.action.words, ".", {})
    return task is not None and any(name in ("validate", "verify", "quality", "ci") for name in task.names)


def _shows_old_output(runs: list[Invocation], command: str) -> bool:
    """A summary may then be one from a log, of another time or another tree."""
    written = {path for run in runs if run.action.kind == "edit" for path in run.action.paths}
    for run in runs:
        action = run.action
        looks = action.kind in ("read", "search") and program(action.words) != "ls"
        reads = looks and not all(path in written or _HOLDS_NO_SUMMARY.search(path) for path in action.paths)
        if (
            reads
            or _shows_text(action)
            or (action.opaque and _READS_A_FILE.search(f"{run.around.stdin} {action.words}"))
        ):
            return True
    names_a_log = ".log" in command and set(_LOG.findall(command)) - {"console.log", *map(basename, written)}
    return bool(names_a_log) and not any(_is_git(run.action.words, "commit") for run in runs)


def _shows_text(action: Action) -> bool:
    name, rest = program(action.words), action.words[1:]
    if name in _SHOW_WHAT_RAN_ELSEWHERE:
        return rest[:2] != ["pr", "create"]
    return "logs" in rest[:3] or _is_git(action.words, "show")


def _is_git(words: list[str], *verbs: str) -> bool:
    return "".join(git_command(words)[:1]) in verbs


def _announced(output: Output) -> list[CheckKind]:
    """The checks in the scripts that succeeded with their starter."""
    kinds: list[CheckKind] = []
    for walk in map(_walk_of, banners(output.text)[:_MOST_BANNERS]):
        certain = walk.flow.unavoidable(walk.ends.ok) if walk.understood else set()
        for action in (run.action for run in walk.runs if run.ends.ok in certain):
            has_to_sum_up = "test" in action.checks and runner_of(action.words) and not output.is_cut
            kinds += [] if has_to_sum_up else action.checks
    return kinds


@lru_cache(maxsize=256)
def _walk_of(script: str) -> Walk:
    return Walk(script, ".", None, {})
