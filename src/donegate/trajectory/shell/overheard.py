"""Checks that only the output tells of, since an unknown script, a git hook or another tool started them."""

import re
from functools import lru_cache

from donegate.runners.summaries import together
from donegate.trajectory.model import Action, CheckKind
from donegate.trajectory.shell.checks import runner_of
from donegate.trajectory.shell.launchers import banners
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
    named = {kind for run in walk.runs for kind in run.action.checks}
    runners = {runner_of(run.action.words) for run in walk.runs if run.action.checks}
    closings = [one for one in output.closings if one.in_roll_call and one.runner.name not in runners]
    closings = [one for one in closings if one.text.strip() not in command.replace("\\n", "\n")]
    if starter.ends.ok in proven:  # Then a linter's complaints were advice, or a test let it fail on purpose.
        closings = [one for one in closings if one.summary.passed or one.kind == "test"]
    has_committed = _is_git(starter.action.words, "commit") and _COMMITTED.search(output.text) is not None
    has_failed = not has_committed and (starter.ends.failed in proven or walk.ends.failed in proven)
    announced = _announced(output) if has_committed or starter.ends.ok in proven else []
    words = ["git"] if program(starter.action.words) == "git" else starter.action.words
    actions = []
    for kind in dict.fromkeys([*(one.kind for one in closings), *announced]):
        if kind not in named:
            own = [one for one in closings if one.kind == kind]
            passed = together([one.summary for one in own]).passed if own else True
            in_doubt = passed and (has_failed or output.may_lack_a_failure(own, starter))
            passed = None if in_doubt else passed
            actions.append(Action("shell", words=words, checks=[kind], passed=passed, outside=starter.action.outside))
    if has_committed and not has(starter.action.words, "--no-verify -n"):
        actions.append(Action("shell", words=words, passed=True))
    elif not actions and not named and _is_named_like_a_check(starter):
        passed = True if starter.ends.ok in proven else False if starter.ends.failed in proven else None
        actions.append(Action("shell", words=words, checks=["lint"], passed=passed, outside=starter.action.outside))
    return starter.owner or starter, actions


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
