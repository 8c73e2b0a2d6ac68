"""Put the hook into an agent's settings for one project, and take it out again. All else in the file stays."""

import json
import math
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from donegate.errors import InputError
from donegate.files import read_text, write_atomically
from donegate.hooks.agents import AGENTS, HookedAgent

_MARK = "donegate hook run"
_SPARE_SECONDS = 30  # beyond the checks: to look at the checkout, and to answer in time
_PROMPT_SECONDS = 60
_NOT_INSTALLED = "Warning: install donegate to have work in this project checked."


def command(agent: HookedAgent) -> str:
    """It names no path of this machine, and without donegate it only warns, so it can be committed."""
    warning = json.dumps({"systemMessage": _NOT_INSTALLED})
    project = "${CLAUDE_PROJECT_DIR:-.}" if agent.name == "claude-code" else "."  # it starts hooks wherever it is
    return f"""PATH="$PATH:{project}/.venv/bin" {_MARK} {agent.name} || echo '{warning}'"""


class AgentSettings:
    def __init__(self, agent: HookedAgent, project: Path) -> None:
        """Raises InputError if the file can't be parsed, before anything is written."""
        self.agent, self.path = agent, project / agent.settings
        self._text = read_text(self.path) if self.path.exists() else ""
        self._settings = _parse(self._text, self.path)

    @property
    def is_installed(self) -> bool:
        return all(_ours(self._settings, event) for event in (self.agent.prompt_event, self.agent.stop_event))

    def fits(self, seconds_for_checks: float) -> bool:
        return seconds_allowed(self.agent, self._text) >= seconds_for_checks + _SPARE_SECONDS

    def install(self, seconds_for_checks: float) -> None:
        seconds = {self.agent.prompt_event: _PROMPT_SECONDS, self.agent.stop_event: seconds_for_checks + _SPARE_SECONDS}
        for event, timeout in seconds.items():
            entry = {"type": "command", "command": command(self.agent)}
            if not _ours(self._settings, event):
                self._settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [entry]})
            for ours in _ours(self._settings, event):
                ours.update(
                    entry if _is_untouched(ours) else {}, timeout=math.ceil(timeout) * self.agent.ticks_per_second
                )
        self._save()

    def uninstall(self) -> bool:
        """Whether there was anything to take out."""
        events = [event for event in self._settings.get("hooks", {}) if _ours(self._settings, event)]
        if not all(_is_untouched(entry) for event in events for entry in _ours(self._settings, event)):
            raise InputError(f"{self.path}: a command of yours calls the hook, so the file was left for you to edit")
        for event in events:
            ours, groups = _ours(self._settings, event), self._settings["hooks"][event]
            for group in [group for group in groups if any(entry in ours for entry in group.get("hooks", []))]:
                group["hooks"] = [entry for entry in group["hooks"] if entry not in ours]
                if not group["hooks"]:
                    groups.remove(group)
            if not groups:
                del self._settings["hooks"][event]
        if events:
            if not self._settings["hooks"]:
                del self._settings["hooks"]
            self._save()
        return bool(events)

    def _save(self) -> None:
        if self._settings == _parse(self._text, self.path):
            return
        if not self._settings and not self.path.is_symlink():
            self.path.unlink()
            with suppress(OSError):
                self.path.parent.rmdir()
            return
        # In the file's own style, so that the diff shows the hook alone.
        indent = re.search(r'^([ \t]+)"', self._text, re.MULTILINE)
        text = json.dumps(self._settings, indent=indent[1] if indent else 2, ensure_ascii=False)
        text += "\n" if self._text.endswith("\n") or not self._text else ""
        real = self.path.resolve()
        real.parent.mkdir(exist_ok=True)
        write_atomically(real, text.replace("\n", "\r\n") if self._text and b"\r\n" in real.read_bytes() else text)


def seconds_allowed(agent: HookedAgent, text: str | None) -> float:
    """How long the agent waits for the hook at a stop."""
    with suppress(InputError, LookupError, TypeError):
        return float(_ours(_parse(text or "", Path()), agent.stop_event)[0]["timeout"] / agent.ticks_per_second)
    return agent.default_timeout


def is_on_the_path(project: Path) -> bool:
    return bool(shutil.which("donegate")) or (project / ".venv/bin/donegate").exists()


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not plain JSON, so it was left as it is: {error}") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise InputError(f"{path}: the settings and their `hooks` must be objects; the file was left as it is")
    for event in (event for agent in AGENTS.values() for event in (agent.prompt_event, agent.stop_event)):
        groups = settings.get("hooks", {}).get(event, [])
        if not isinstance(groups, list) or not all(isinstance(group, dict) for group in groups):
            raise InputError(f"{path}: hooks.{event} must be a list of objects; the file was left as it is")
    return settings


def _is_untouched(entry: dict[str, Any]) -> bool:
    """The command is as we write it, and holds nothing of the user's."""
    return re.fullmatch(rf"""(PATH="[^"]*" )?{_MARK} [\w-]+( \|\| echo '[^']*')?""", str(entry["command"])) is not None


def _ours(settings: dict[str, Any], event: str) -> list[dict[str, Any]]:
    groups = settings.get("hooks", {}).get(event)
    lists = [group.get("hooks") for group in groups if isinstance(group, dict)] if isinstance(groups, list) else []
    entries = [entry for entries in lists if isinstance(entries, list) for entry in entries if isinstance(entry, dict)]
    return [entry for entry in entries if _MARK in str(entry.get("command"))]
