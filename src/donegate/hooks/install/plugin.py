"""The hook as a plugin for OpenCode: a file that is all ours, as long as it keeps its first line."""

import json
import re
from pathlib import Path

from donegate.errors import InputError
from donegate.hooks.agents import HookedAgent
from donegate.hooks.agents.base import MARK
from donegate.hooks.install.command import script

_HEADING = "// Written by `donegate hook install opencode`"


class Plugin:
    def __init__(self, agent: HookedAgent, path: Path, text: str) -> None:
        self._agent, self._path, self._text = agent, path, text

    def is_installed(self) -> bool:
        return MARK in self._text

    def seconds(self) -> float | None:
        found = re.search(r"^const SECONDS = (\d+)", self._text, re.MULTILINE)
        return float(found[1]) if found else None

    def with_hook(self, seconds: int) -> str:
        self._require_ours()
        template = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
        return template.replace("__SECONDS__", str(seconds)).replace("__SCRIPT__", json.dumps(script(self._agent)))

    def without_hook(self) -> str:
        self._require_ours()
        return ""

    def _require_ours(self) -> None:
        if self._text and not self._text.startswith(_HEADING):
            raise InputError(f"{self._path}: this plugin is yours, so it was left for you to edit")
