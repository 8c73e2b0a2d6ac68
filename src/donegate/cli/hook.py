"""`donegate hook install`, `uninstall`, `off`, `on`, `status` and `run`."""

import subprocess
import time
from datetime import datetime
from json import dumps
from pathlib import Path
from typing import Any, Literal

from cyclopts import App
from rich.console import Console

from donegate.errors import InputError
from donegate.files import read_toml
from donegate.hooks import SETTINGS_FILE
from donegate.hooks import run as hook_run
from donegate.hooks.agents import AGENTS, HookedAgent
from donegate.hooks.install import AgentSettings, is_on_the_path
from donegate.hooks.memory import KEPT_DAYS
from donegate.hooks.once import known_failures, run_once
from donegate.hooks.session import memory_of, project_of
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.starter import checks_of, starter
from donegate.hooks.tally import describe_tally, tally_of
from donegate.hooks.tree import top_of, without_git_variables
from donegate.reports.branch import line_for
from donegate.text import printable

AgentName = Literal["claude-code", "codex", "gemini-cli", "copilot-cli", "opencode", "cursor"]

hook = App(name="hook", help="Put the gate inside your coding agent.")


@hook.command
def install(agent: AgentName, /) -> None:
    """Add the hook to this project's settings for an agent, write a donegate.toml if there is none, and try it."""
    _, project = _here()
    if not (project / SETTINGS_FILE).exists() and not checks_of(project) and checks_of(Path.cwd()):
        project = Path.cwd()
    own, file = AgentSettings(AGENTS[agent], project), project / SETTINGS_FILE
    if not file.exists():
        file.write_text(text := starter(project))
        print(f"Wrote {file}:\n\n{text}")
    settings = read_toml(file, ProjectSettings)
    own.install(settings.longest)
    print(f"The hook is in {own.path}. Commit that file and {SETTINGS_FILE} to share it with your team.\n")
    _try_the_checks(project, settings)
    print(f"\n1. {AGENTS[agent].trust}")
    print(f"2. After a prompt, `donegate hook status {agent}` says whether the hook has fired.")
    for name in filter(lambda name: _is_ignored(project, name), (AGENTS[agent].settings, SETTINGS_FILE)):
        print(f"\nWarning: git ignores {name}, so teammates and new worktrees won't have it; `git add -f` adds it.")
    if not is_on_the_path(project):
        print("\nWarning: `donegate` is not on your PATH or in .venv, so the agent won't find it.")


@hook.command
def uninstall(agent: AgentName, /) -> None:
    """Take the hook out of this project's settings for an agent. donegate.toml stays."""
    own = AgentSettings(AGENTS[agent], _here(needs_git=False)[1])
    print(f"Took the hook out of {own.path}." if own.uninstall() else f"There is no hook of donegate's in {own.path}.")


@hook.command
def off(*, hours: float = 1) -> None:
    """Switch the hook off for a while, for you and in this repository, from your next prompt on.

    Parameters
    ----------
    hours
        After this long it is on again.
    """
    if not 0 < hours <= KEPT_DAYS * 24:
        raise InputError(f"--hours must be above 0 and at most {KEPT_DAYS * 24}, not {hours:g}")
    memory_of(_here()[0]).switch_off(until := time.time() + hours * 3600)
    print(f"From your next prompt on, the hook is off until {_time(until)}. `donegate hook on` ends that early.")


@hook.command
def on() -> None:
    """Switch the hook on again."""
    memory_of(_here()[0]).switch_off(until=0)
    print("The hook is on.")


@hook.command
def status(agent: AgentName | None = None, /, *, json: bool = False) -> None:
    """Say whether the hook is installed, whether it has really fired, what it refused, and what came of that.

    Parameters
    ----------
    json
        Print it as one JSON object.
    """
    top, project = _here()
    states = [_state(one, top, project) for one in AGENTS.values() if agent in (None, one.name)]
    print(dumps({"hooks": states}, indent=2) if json else printable("\n".join(map(_describe, states))))


@hook.command
def run(agent: AgentName, /) -> int:
    """What the agent calls, with its event on standard input. The exit code is always 0."""
    return hook_run.main([agent])


def _here(needs_git: bool = True) -> tuple[str, Path]:
    here = str(Path.cwd())
    if not (top := top_of(here)) and needs_git:
        raise InputError(f"{here} is not in a git repository, which the hook needs to tell what changed; run git init")
    return top or here, Path(project_of(here) or top or here)


def _try_the_checks(project: Path, settings: ProjectSettings) -> None:
    print("Trying the checks once. You can interrupt this, and the hook stays installed.", flush=True)
    known, results = known_failures(project), []
    for check in settings.gate:
        checked, result = run_once(project, settings, check, known)
        results.append((checked, result))
        Console().print(line_for(checked), f"({result.seconds:.1f} s)", soft_wrap=True, highlight=False)
    if any(result.timed_out for _, result in results):
        print(f"Raise check_timeout in {SETTINGS_FILE} or choose quicker checks, and then install again.")
    elif not all(checked.passed for checked, _ in results):
        print(f"`donegate check` shows the output. If a command is wrong, mend it in {SETTINGS_FILE}.")
        print("The hook tells old failures from new ones by itself, so tests that fail now need no record.")


def _is_ignored(project: Path, name: str) -> bool:
    command = ["git", "check-ignore", "--quiet", name]
    done = subprocess.run(command, cwd=project, env=without_git_variables(), capture_output=True, check=False)
    return done.returncode == 0


def _state(agent: HookedAgent, top: str, project: Path) -> dict[str, Any]:
    own, warnings = None, []
    try:
        own = AgentSettings(agent, project)
    except InputError as error:
        warnings.append(str(error))
    memory = memory_of(top)
    prompt, stop = (memory.logged(agent.name, event) for event in ("prompt", "stop"))
    if own and own.is_installed:
        try:
            if not own.fits(read_toml(project / SETTINGS_FILE, ProjectSettings).longest):
                warnings.append(f"Its time-out is too short for the checks; run `donegate hook install {agent.name}`.")
        except InputError as error:
            warnings.append(str(error))
        warnings += [] if prompt or stop else [agent.trust]
        warnings += [] if is_on_the_path(project) else ["`donegate` is not on your PATH or in .venv."]
    return {
        "agent": agent.name,
        "installed": bool(own and own.is_installed),
        "fired": bool(prompt or stop),
        "last_prompt": _time(prompt.get("time")),
        "last_stop": _time(stop.get("time")),
        "decision": stop.get("decision"),
        "message": stop.get("message"),
        "warnings": warnings,
        "off_until": _time(memory.off_until()),
        "tally": tally_of(memory.counted(agent.name)),
    }


def _time(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds") if seconds else None


def _describe(state: dict[str, Any]) -> str:
    if not (state["installed"] or state["fired"]):
        return "\n    ".join([f"{state['agent']}: not installed", *state["warnings"]])
    if state["last_stop"]:
        fired = f"last decided at {state['last_stop']}: {state['decision']}"
    else:
        fired = f"fired at a prompt ({state['last_prompt']}), but at no stop" if state["fired"] else "has never fired"
    details = [*(state["message"] or "").splitlines()[:12], *describe_tally(state["tally"]), *state["warnings"]]
    details += [f"It is off until {state['off_until']}."] if state["off_until"] else []
    installed = "installed" if state["installed"] else "not installed"  # it may read Claude Code's settings
    return "\n    ".join([f"{state['agent']}: {installed}, {fired}", *details])
