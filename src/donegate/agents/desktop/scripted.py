"""A desktop agent without a model: fixed actions, one turn for each message."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from donegate.agents.desktop.steps import Brief, History
from donegate.desktops.protocol import Action, Observation
from donegate.files import Many, Table, read_toml

_ENDINGS = ("done", "give_up")


class DesktopTurn(Table):
    actions: Many[Action] = ()
    say: str = "Done."

    def __init__(self, /, actions: Sequence[Action] = (), say: str = "Done.", **unknown: object) -> None:
        """A table's own constructor takes keywords only."""
        super().__init__(**{"actions": actions, "say": say, **unknown})


class _ScriptFile(Table):
    turn: Many[DesktopTurn] = Field(min_length=1)


def read_turns(path: Path) -> tuple[DesktopTurn, ...]:
    return read_toml(path, _ScriptFile).turn


class ScriptedDesktopAgent:
    def __init__(self, turns: Sequence[DesktopTurn]) -> None:
        """The last turn repeats."""
        self._turns = list(turns)
        self._pending: list[Action] = []

    async def act(self, observation: Observation, task: Brief, history: History) -> Action:
        if not history or history[-1][1].type in _ENDINGS:
            turn = self._turns.pop(0) if len(self._turns) > 1 else self._turns[0]
            self._pending = [*turn.actions, Action(type="done", answer=turn.say)]
        return self._pending.pop(0)
