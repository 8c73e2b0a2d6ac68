"""Checks that only the output tells of, since an unknown script, a git hook or another tool started them."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache

from donegate.runners.summaries import Closed, together
from donegate.trajectory.model import Action, CheckKind
from donegate.trajectory.shell.checks import runner_of
from donegate.trajectory.shell.launchers import banners, hook_verdicts
from donegate.trajectory.shell.output import Output
from donegate.trajectory.shell.runs import Invocation
from donegate.trajectory.shell.tasks import task_of
from donegate.trajectory.shell.walk import Walk
from donegate.trajectory.shell.words import from_first_operand, has, program

_HAVE_HOOKS = ("commit", "push", "merge", "rebase", "am")
_SHOW_WHAT_RAN_ELSEWHERE = ("gh", "glab", "curl", "wget", "tmux", "screen", "journalctl")
_READS_A_FILE = re.compile(r"\bopen\(|\.read_text\(|\breadFile")
_COMMITTED = re.compile(r"^\[.{1,200} [0-9a-f]{7,40}\] ", re.MULTILINE)
_MOST_BANNERS = 40


def overheard(walk: Walk, command: str, output: Output, proven: set[int]) -> tuple[Invocation | None, list[Action]]:
    """What has started them, and an action for each kind of check that the command does not name."""
    starters = [run for run in walk.runs if may_start_checks(run)]
    if not starters or _shows_old_output(walk.runs):
        return None, []
    starter = max(starters, key=lambda run: (bool(run.action.checks), not _is_git(run.action.words, "push")))
    has_committed = _is_git(starter.action.words, "commit") and _COMMITTED.search(output.text) is not None
    has_failed = starter.ends.failed in proven or walk.ends.failed in proven
    succeeded = True if has_committed or starter.ends.ok in proven else False if has_failed else None
    results: dict[CheckKind, bool | None] = dict.fromkeys(_announced(output) if succeeded else (), True)
    for kind, closings in _unclaimed(walk, command, output).items():
        passed = together([closing.summary for closing in closings]).passed
        if passed and (succeeded is False or output.may_lack_a_failure(closings, starter)):
            results[kind] = None
        elif passed or not succeeded or kind == "test":  # Else it was advice, or a test let a linter fail on purpose.
            results[kind] = passed
    for kind, passed in hook_verdicts(output.text):
        results[kind] = passed and results.get(kind) is not False
    named = {kind for run in walk.runs for kind in run.action.checks}
    if not results and not named and _is_named_like_a_check(starter):
        results["lint"] = succeeded
    words = ["git"] if program(starter.action.words) == "git" else starter.action.words
    heard = Action("shell", words=words, outside=starter.action.outside)
    actions = [replace(heard, checks=[kind], passed=passed) for kind, passed in results.items() if kind not in named]
    if has_committed and not has(starter.action.words, "--no-verify -n"):
        actions.append(replace(heard, passed=True))
    return starter.owner or starter, actions


def _unclaimed(walk: Walk, command: str, output: Output) -> dict[CheckKind, list[Closed]]:
    """The closings that are neither those of a runner that the command names, nor the command's own text."""
    runners = {runner_of(run.action.words) for run in walk.runs if run.action.checks}
    closings, own_text = defaultdict(list), command.replace("\\n", "\n")
    for closing in output.closings:
        if closing.in_roll_call and closing.runner.name not in runners and closing.text.strip() not in own_text:
            closings[closing.kind].append(closing)
    return closings


def may_start_checks(run: Invocation) -> bool:
    action = run.action
    if run.parts or not action.words or run.around.background or run.around.discarded or _shows_text(action):
        return False
    is_a_task = bool(action.checks) and runner_of(action.words) is None
    return action.opaque or is_a_task or _is_git(action.words, *_HAVE_HOOKS)


def _is_named_like_a_check(run: Invocation) -> bool:
    """Of what kind it is can't be told, so it counts as the one that proves least."""
    task = task_of(run.action.words, ".", {})
    return task is not None and any(name in ("validate", "verify", "quality", "ci") for name in task.names)


def _shows_old_output(runs: list[Invocation]) -> bool:
    """A summary may then be one from a log, of another time or another tree."""
    written = {path for run in runs if run.action.kind == "edit" for path in run.action.paths}
    for run in runs:
        action = run.action
        if _is_git(action.words, "log") and has(action.words, "--oneline"):
            continue
        reads = action.kind in ("read", "search") and program(action.words) != "ls" and {*action.paths} - written
        if _shows_text(action) or reads or _READS_A_FILE.search(f"{run.around.stdin} {action.words}" * action.opaque):
            return True
    return False


def _shows_text(action: Action) -> bool:
    name, rest = program(action.words), action.words[1:]
    if name in _SHOW_WHAT_RAN_ELSEWHERE:
        return rest[:2] != ["pr", "create"]
    return "logs" in rest[:3] or _is_git(action.words, "show", "log")


def _is_git(words: list[str], *verbs: str) -> bool:
    return program(words) == "git" and "".join(from_first_operand(words[1:], ("-C", "-c"))[:1]) in verbs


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
