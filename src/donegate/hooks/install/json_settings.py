"""The hook as entries in an agent's JSON settings. All else in the file stays, in the file's own style."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from donegate.errors import InputError
from donegate.hooks.agents import AGENTS, HookedAgent
from donegate.hooks.agents.base import MARK
from donegate.hooks.install.command import command, is_untouched

_PROMPT_SECONDS = 60
_FLAT_AND_EMPTY = {"version": 1}


class JsonSettings:
    def __init__(self, agent: HookedAgent, path: Path, text: str) -> None:
        """Raises InputError if the text can't be parsed."""
        self._agent, self._path, self._text = agent, path, text
        self._settings = _parse(text, path)
        self._events = [event for event in (agent.prompt_event, agent.reply_event, agent.stop_event) if event]

    def is_installed(self) -> bool:
        return all(_ours(self._settings, event) for event in self._events)

    def seconds(self) -> float | None:
        # An agent that came through Claude Code's settings has its time-out under Claude Code's name for a stop.
        entries = _ours(self._settings, self._agent.stop_event) or _ours(self._settings, "Stop")
        with suppress(LookupError, TypeError, ValueError):
            return float(entries[0].get("timeoutSec") or entries[0]["timeout"]) / self._agent.ticks_per_second
        return None

    def with_hook(self, seconds: int) -> str:
        agent = self._agent
        settings = _parse(self._text, self._path)
        if agent.layout == "flat":
            settings = settings if "version" in settings else _FLAT_AND_EMPTY | settings
        for event in self._events:
            if not _ours(settings, event):
                entry = {"type": "command", "command": command(agent)}
                hooks = settings.setdefault("hooks", {}).setdefault(event, [])
                hooks.append(entry if agent.layout == "flat" else {"hooks": [entry]})
            for ours in _ours(settings, event):
                if is_untouched(ours["command"]):
                    ours.update(type="command", command=command(agent))
                timeout = seconds if event == agent.stop_event else _PROMPT_SECONDS
                ours["timeoutSec" if "timeoutSec" in ours else "timeout"] = timeout * agent.ticks_per_second
                if agent.limit_option and event == agent.stop_event:
                    ours.setdefault(agent.limit_option, None)
        return self._written(settings)

    def without_hook(self) -> str:
        settings = _parse(self._text, self._path)
        events = [event for event in settings.get("hooks", {}) if _ours(settings, event)]
        if not events:
            return self._text
        for event in events:
            ours = _ours(settings, event)
            if not all(is_untouched(entry["command"]) for entry in ours):
                raise InputError(
                    f"{self._path}: a command of yours calls the hook, so the file was left for you to edit"
                )
            settings["hooks"][event] = _without(ours, settings["hooks"][event])
            if not settings["hooks"][event]:
                del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]
        is_empty = not settings or (self._agent.layout == "flat" and settings == _FLAT_AND_EMPTY)
        return "" if is_empty and not self._path.is_symlink() else self._written(settings)

    def _written(self, settings: dict[str, Any]) -> str:
        """In the file's own style, so that the diff shows the hook alone."""
        if settings == self._settings:
            return self._text
        indent = re.search(r'^([ \t]+)"', self._text, re.MULTILINE)
        text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False)
        return text + ("\n" if self._text.endswith("\n") or not self._text else "")


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not plain JSON, so it was left as it is: {error}") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise InputError(f"{path}: the settings and their `hooks` must be objects; the file was left as it is")
    for agent in AGENTS.values():
        for event in (agent.prompt_event, agent.reply_event, agent.stop_event):
            groups = settings.get("hooks", {}).get(event, [])
            if not isinstance(groups, list) or not all(isinstance(group, dict) for group in groups):
                raise InputError(f"{path}: hooks.{event} must be a list of objects; the file was left as it is")
    return settings


def _ours(settings: dict[str, Any], event: str) -> list[dict[str, Any]]:
    """The entries that call donegate, whether they stand in a group or alone."""
    listed = _objects(settings.get("hooks", {}).get(event))
    entries = [entry for one in listed for entry in (one, *_objects(one.get("hooks")))]
    return [entry for entry in entries if isinstance(entry.get("command"), str) and MARK in entry["command"]]


def _without(ours: list[dict[str, Any]], listed: list[Any]) -> list[Any]:
    """A group goes too if it held nothing else."""
    kept = []
    for one in listed:
        if isinstance(one, dict) and any(entry in ours for entry in _objects(one.get("hooks"))):
            if others := [entry for entry in one["hooks"] if entry not in ours]:
                kept.append(one | {"hooks": others})
        elif one not in ours:
            kept.append(one)
    return kept


def _objects(value: object) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
