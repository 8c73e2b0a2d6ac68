"""Gives each call its actions: what it read, edited and checked, and whether the checks passed."""

import re
from collections.abc import Iterable
from functools import lru_cache

from donegate.trajectory.model import Action, Call, Trajectory
from donegate.trajectory.project import Project
from donegate.trajectory.shell.checks import runner_of
from donegate.trajectory.shell.effects import IDLE
from donegate.trajectory.shell.launchers import banners
from donegate.trajectory.shell.output import Output
from donegate.trajectory.shell.overheard import may_start_checks, overheard
from donegate.trajectory.shell.powershell import as_bash
from donegate.trajectory.shell.results import NO_TEST, proven_points, results_of
from donegate.trajectory.shell.runs import Invocation, add_edits, resolve
from donegate.trajectory.shell.walk import Walk
from donegate.trajectory.shell.words import git_command, has, program, unwrap
from donegate.trajectory.verification import needs_checking

_NO_PROJECT = Project()
_BESIDE_LOOKING = {*IDLE, "wc", "sort", "uniq", "cut", "tr"}
_RUNS_SOMETHING = re.compile(
    r"(?i)^(?!.*(?:get|list|read|log|result|status|report|history|output|wait|view|search|agent))(?:.*_)?(?:run|exec|test|shell|terminal)"
)
_SUB_AGENTS = {"agent", "task", "invoke_agent", "spawn_agent", "subagent", "delegate", "delegate_to_agent"}


def interpret(trajectory: Trajectory, project: Project = _NO_PROJECT) -> None:
    """Calls that have their actions keep them, so this can be done again as the trajectory grows."""
    calls = trajectory.calls
    for call in calls:
        interpret_call(call, trajectory.workdir, project)
    discount_stashed_checks(calls)


def interpret_call(call: Call, workdir: str | None = None, project: Project = _NO_PROJECT) -> None:
    if call.actions:
        return
    cwd = resolve(call.cwd or ".", ".", workdir)
    # A failed call comes here again, so its paths must stay as they are the second time.
    call.paths = [resolve(path, "." if call.failed else cwd, workdir) for path in call.paths]
    if call.failed:
        return
    if call.command is None:
        call.actions = [Action(call.kind, list(call.paths), opaque=call.tool.lower() in _SUB_AGENTS)]
        if call.kind == "other" and _RUNS_SOMETHING.search(call.tool.rpartition("__")[2]):
            actions = _actions(call, _command_given(call), cwd, workdir, project)
            call.actions += [action for action in actions if action.checks or action.kind == "edit"]
        return
    is_powershell = call.tool.lower() == "powershell"
    command = as_bash(call.command) if is_powershell else _without_file_text(call.command)
    call.actions = _actions(call, command, cwd, workdir, project) or [Action("shell")]
    _label(call)
    discount_stashed_checks([call])


def _actions(call: Call, command: str, cwd: str, workdir: str | None, project: Project) -> list[Action]:
    walk, output = Walk(command, cwd, workdir, project.files), Output(call.output)
    _mark_own_checks(walk.runs, project)
    heard = {}
    if any(run.action.checks or may_start_checks(run) for run in walk.runs):
        proven = proven_points(walk, call.exit_code, output)
        for result in results_of(walk, call.exit_code, output, proven):
            result.run.action.passed = result.passed
        heard = overheard(walk, call.command or str(call.arguments), output, proven)
    actions = [one for run in walk.runs if not run.owner for one in (_with_parts(run), *heard.get(id(run), ()))]
    for action in actions:
        action.of_documents = action.checks == ["lint"] and _linters_of(action, output) == {"markdownlint"}
    return actions


def _linters_of(action: Action, output: Output) -> set[str | None]:
    if runner := runner_of(action.words):
        return {runner}
    announced = (runner_of(unwrap(script.split())) for script in banners(output.text))
    return {closing.runner.name for closing in output.closings if closing.kind == "lint"} | ({*announced} - {None})


def _command_given(call: Call) -> str:
    """What a tool that is no known shell was told to run. If that is not in bash, it is like any unknown program."""
    arguments = call.arguments
    text = arguments.get("code") if arguments.get("language") in ("shell", "bash") else arguments.get("command")
    return text if isinstance(text, str) else "unknown"


def hidden_failure(
    command: str, output: str, project: Project = _NO_PROJECT, allow_no_tests: bool = False
) -> str | None:
    """Why a check that exited 0 has failed all the same. In doubt, None."""
    if any(sign in command for sign in ("$?", "PIPESTATUS", "no:terminal")):  # it weighs exit codes, or is mute
        return None
    walk, printed = Walk(command, ".", None, project.files), Output(output)
    # The others are scraps of a cut output, which a test that passes may print too.
    printed.closings = [closing for closing in printed.closings if closing.in_roll_call]
    results = results_of(walk, 0, printed, proven_points(walk, 0, printed))
    retried = {runner_of(result.run.action.words) for result in results if result.passed and not result.certain}
    for result in results:
        known = (runner := runner_of(result.run.action.words)) and runner not in retried
        is_advice = has(result.run.action.words, "--exit-zero")
        if known and result.hidden and not is_advice and not (result.hidden == NO_TEST and allow_no_tests):
            return result.hidden
    return None


def _without_file_text(command: str) -> str:
    """SWE-agent's `edit` is followed by a file's text, which is no shell."""
    return "edit" if command.startswith(("edit ", "insert ")) else command


def _mark_own_checks(runs: list[Invocation], project: Project) -> None:
    """The last step of one of the task's commands is its check, once the steps before it have run."""
    for steps in map(_steps_of, project.commands):
        seen = set()
        for run in runs if steps else ():
            seen.add(step := _step(run))
            if step == steps[-1] and seen.issuperset(steps):
                for last in run.parts[-1:] or [run]:
                    known = any(part.action.checks for part in [run, *run.parts])
                    last.action.checks = last.action.checks if known else ["test"]


@lru_cache(maxsize=64)
def _steps_of(command: str) -> list[tuple[str, ...]]:
    runs = Walk(command, ".", None, {}).runs
    if any(run.action.checks for run in runs):
        return []
    return [_step(run) for run in runs if run.action.words and program(run.action.words) not in {*IDLE, "tail", "tee"}]


def _step(run: Invocation) -> tuple[str, ...]:
    words = run.action.words
    return program(words), *words[1:], run.around.stdin if "-" in words or len(words) == 1 else ""


def _with_parts(run: Invocation) -> Action:
    """A package script or a make target is one action, which does what its parts do."""
    action, parts = run.action, [part.action for part in run.parts]
    if not parts:
        return action
    whole = Call("", actions=parts)
    action.checks, action.passed = whole.checks, whole.passed
    edits = []
    for part in parts:
        # Around a check, `rm` and `cp` tidy up or move what was built.
        chore = bool(action.checks) and program(part.words) in ("rm", "cp", "mv", "touch", "tee")
        if part.kind == "edit" and not chore:
            edits.append(part.paths)
        action.opaque = action.opaque or part.opaque or chore
    if edits:
        add_edits(action, [path for paths in edits for path in paths] if all(edits) else [])
    return action


def _label(call: Call) -> None:
    actions = [a for a in call.actions if a.kind != "shell" or a.opaque or program(a.words) not in _BESIDE_LOOKING]
    kinds = {action.kind for action in actions}
    looks = kinds and kinds <= {"read", "search"}
    call.kind = "edit" if "edit" in kinds else "shell" if not looks else "search" if "search" in kinds else "read"
    named = [action for action in actions if action.kind == call.kind or looks]
    call.paths = list(dict.fromkeys(path for action in named for path in action.paths))


def discount_stashed_checks(calls: Iterable[Call]) -> None:
    """Between `git stash` and `git stash pop` checks run on the old code, unless the work starts afresh there."""
    stashed = reworked = False
    for call in calls:
        relabel = False
        for action in call.actions:
            verb = stash_verb(action.words)
            if verb in ("push", "save"):
                stashed, reworked = True, False
            elif verb in ("pop", "apply"):
                if reworked:
                    action.kind, relabel = "edit", True
                stashed = reworked = False
            elif stashed and action.kind == "edit" and not action.checks:
                reworked = reworked or needs_checking(action)
            elif stashed and not reworked:
                action.passed = None
        if relabel:
            _label(call)


def stash_verb(words: list[str]) -> str | None:
    if (rest := git_command(words))[:1] != ["stash"]:
        return None
    return rest[1] if rest[1:] and not rest[1].startswith("-") else "push"
