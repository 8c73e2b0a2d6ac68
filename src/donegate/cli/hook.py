"""`donegate hook install`, `uninstall`, `status` and `run`."""

from datetime import datetime
from json import dumps
from pathlib import Path
from typing import Any, Literal

from cyclopts import App

from donegate.errors import InputError
from donegate.files import read_toml
from donegate.hooks import SETTINGS_FILE
from donegate.hooks import run as hook_run
from donegate.hooks.agents import AGENTS, HookedAgent
from donegate.hooks.install import AgentSettings, is_on_the_path
from donegate.hooks.memory import Memory
from donegate.hooks.session import project_of
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.starter import checks_of, starter
from donegate.hooks.tree import top_of
from donegate.text import printable

AgentName = Literal["claude-code", "codex", "gemini-cli"]

hook = App(name="hook", help="Put the gate inside Claude Code, Codex or Gemini CLI.")


@hook.command
def install(agent: AgentName, /) -> None:
    """Add the hook to this project's settings for an agent, and write a donegate.toml if there is none."""
    _, project = _here()
    if not (project / SETTINGS_FILE).exists() and not checks_of(project) and checks_of(Path.cwd()):
        project = Path.cwd()
    own, file = AgentSettings(AGENTS[agent], project), project / SETTINGS_FILE
    if not file.exists():
        file.write_text(text := starter(project))
        print(f"Wrote {file}:\n\n{text}")
    own.install(read_toml(file, ProjectSettings).longest)
    print(f"The hook is in {own.path}. That file and {SETTINGS_FILE} can be committed.\n")
    print("1. Run `donegate check`. If tests fail already, run `donegate check --record-baseline`.")
    print(f"2. {AGENTS[agent].trust}")
    print(f"3. After a prompt, `donegate hook status {agent}` says whether the hook has fired.")
    if not is_on_the_path(project):
        print("\nWarning: `donegate` is not on your PATH or in .venv, so the agent won't find it.")


@hook.command
def uninstall(agent: AgentName, /) -> None:
    """Take the hook out of this project's settings for an agent. donegate.toml stays."""
    own = AgentSettings(AGENTS[agent], _here(needs_git=False)[1])
    print(f"Took the hook out of {own.path}." if own.uninstall() else f"There is no hook of donegate's in {own.path}.")


@hook.command
def status(agent: AgentName | None = None, /, *, json: bool = False) -> None:
    """Say whether the hook is installed, whether it has really fired, and what it last decided.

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


def _state(agent: HookedAgent, top: str, project: Path) -> dict[str, Any]:
    own, warnings = None, []
    try:
        own = AgentSettings(agent, project)
    except InputError as error:
        warnings.append(str(error))
    prompt, stop = (Memory(top).logged(agent.name, event) for event in ("prompt", "stop"))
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
        "last_prompt": _time(prompt),
        "last_stop": _time(stop),
        "decision": stop.get("decision"),
        "message": stop.get("message"),
        "warnings": warnings,
    }


def _time(entry: dict[str, Any]) -> str | None:
    return datetime.fromtimestamp(entry["time"]).astimezone().isoformat(timespec="seconds") if entry else None


def _describe(state: dict[str, Any]) -> str:
    if not state["installed"]:
        return "\n    ".join([f"{state['agent']}: not installed", *state["warnings"]])
    if state["last_stop"]:
        fired = f"last decided at {state['last_stop']}: {state['decision']}"
    else:
        fired = f"fired at a prompt ({state['last_prompt']}), but at no stop" if state["fired"] else "has never fired"
    details = [*(state["message"] or "").splitlines()[:12], *state["warnings"]]
    return "\n    ".join([f"{state['agent']}: installed, {fired}", *details])
