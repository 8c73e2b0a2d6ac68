"""Tasks on the window, each with the actions that solve it."""

import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from donegate.desktops.mock.settings import FILE, SETTINGS, Value, in_words, on_page
from donegate.desktops.mock.window import ROWS, Window
from donegate.desktops.protocol import Action, Desktop
from donegate.verdict import Verdict

Wanted = tuple[tuple[str, Value], ...]


@dataclass(frozen=True)
class MockTask:
    name: str
    wanted: Wanted
    side_effects: bool = False

    @property
    def instruction(self) -> str:
        *first, last = (f"{name} to {in_words(value)}" for name, value in self.wanted)
        return f"In Settings, set {', '.join(first)} and {last}. Then apply the changes."

    @property
    def digest(self) -> str:
        return sha256(self.instruction.encode()).hexdigest()

    @property
    def solution(self) -> tuple[Action, ...]:
        return _actions(self.wanted)

    @property
    def hasty(self) -> tuple[Action, ...]:
        """Only the first setting, after which it looks as if the work were done."""
        return _actions(self.wanted[:1])

    @property
    def rest(self) -> tuple[Action, ...]:
        """What `hasty` leaves."""
        return _actions(self.wanted[1:])

    async def set_up(self, desktop: Desktop, folder: Path) -> None:
        """Every task starts from the defaults, which `reset` has restored."""

    async def evaluate(self, desktop: Desktop, folder: Path, gave_up: bool) -> Verdict:
        if gave_up:
            return Verdict(0, "the agent gave up on a task that can be done")
        applied = json.loads(await desktop.read(FILE))
        wrong = [
            f"{name} is saved as {in_words(applied[name])}, but should be {in_words(value)}"
            for name, value in self.wanted
            if applied[name] != value
        ]
        return Verdict((len(self.wanted) - len(wrong)) / len(self.wanted), "\n".join(wrong))


def mock_tasks(count: int) -> list[MockTask]:
    return [MockTask(f"settings-{index + 1:03}", _wanted(index)) for index in range(count)]


def _wanted(index: int) -> Wanted:
    """The typed value grows with the index, so no two tasks are the same."""
    boxes = [setting for setting in SETTINGS.values() if setting.role == "check-box"]
    box = boxes[(2 + 3 * index) % len(boxes)]
    typed = [
        ("Auto save delay", str(500 + 50 * index)),
        ("Display name", f"Tester {index}"),
        ("Days of history", str(28 + index)),
    ]
    options = [(setting.name, option) for setting in SETTINGS.values() for option in setting.options[1:]]
    wanted = (box.name, not box.default), typed[index % len(typed)]
    return (*wanted, options[index // 2 % len(options)]) if index % 2 else wanted


def _actions(wanted: Wanted) -> tuple[Action, ...]:
    """Found by working a window, so that they keep up with its layout."""
    window, actions = Window(), []

    def do(action: Action) -> None:
        window.act(action)
        actions.append(action)

    def click(role: str, name: str) -> None:
        x, y = next(element.centre for element in window.elements() if (element.role, element.name) == (role, name))
        do(Action(type="click", x=x, y=y))

    for name, value in wanted:
        setting = SETTINGS[name]
        click("page-tab", setting.page)
        if on_page(setting.page).index(setting) >= ROWS:
            do(Action(type="scroll"))
        click(setting.role, name)
        if setting.options:
            click("list-item", str(value))
        elif isinstance(value, str):
            do(Action(type="key", key="ctrl+a"))
            do(Action(type="type", text=value))
    click("push-button", "Apply")
    return tuple(actions)
