"""The file that holds the hook for one agent in one project."""

import math
from contextlib import suppress
from pathlib import Path

from donegate.errors import InputError
from donegate.files import read_text, write_atomically
from donegate.hooks.agents import HookedAgent
from donegate.hooks.install.json_settings import JsonSettings
from donegate.hooks.install.plugin import Plugin

_SPARE_SECONDS = 30  # beyond the checks: to look at the checkout, and to answer in time


class AgentSettings:
    def __init__(self, agent: HookedAgent, project: Path) -> None:
        """Raises InputError if the file can't be parsed, before anything is written."""
        self.agent, self.path = agent, project / agent.settings
        self._take(read_text(self.path) if self.path.exists() else "")

    @property
    def is_installed(self) -> bool:
        return self._content.is_installed()

    def fits(self, seconds_for_checks: float) -> bool:
        return seconds_allowed(self.agent, self._text) >= seconds_for_checks + _SPARE_SECONDS

    def install(self, seconds_for_checks: float) -> None:
        self._save(self._content.with_hook(math.ceil(seconds_for_checks) + _SPARE_SECONDS))

    def uninstall(self) -> bool:
        """Whether there was anything to take out."""
        return self._save(self._content.without_hook())

    def _take(self, text: str) -> None:
        self._text, self._content = text, _content(self.agent, self.path, text)

    def _save(self, text: str) -> bool:
        if text == self._text:
            return False
        if text:
            real = self.path.resolve()
            real.parent.mkdir(parents=True, exist_ok=True)
            has_crlf = bool(self._text) and b"\r\n" in real.read_bytes()
            write_atomically(real, text.replace("\n", "\r\n") if has_crlf else text)
        else:
            self.path.unlink()
            with suppress(OSError):  # folders that hold anything else stay
                for folder in self.path.parents[: self.agent.settings.count("/")]:
                    folder.rmdir()
        self._take(text)
        return True


def seconds_allowed(agent: HookedAgent, text: str | None) -> float:
    """How long the agent waits for the hook at a stop, by the text of its settings."""
    try:
        return _content(agent, Path(), text or "").seconds() or agent.default_timeout
    except InputError:
        return agent.default_timeout


def _content(agent: HookedAgent, path: Path, text: str) -> JsonSettings | Plugin:
    return Plugin(agent, path, text) if agent.layout == "plugin" else JsonSettings(agent, path, text)
