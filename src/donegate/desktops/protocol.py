"""What a desktop offers, and what a task on one is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, Self

from pydantic import Field, model_validator

from donegate.files import AnyCase, Many, Table
from donegate.sandboxes.protocol import Completed
from donegate.verdict import Verdict

ActionType = Literal["click", "double_click", "right_click", "type", "key", "scroll", "drag", "wait", "done", "give_up"]
_NEEDS = {
    **dict.fromkeys(("click", "double_click", "right_click"), ("x", "y")),
    "drag": ("x", "y", "end_x", "end_y"),
    "type": ("text",),
    "key": ("key",),
}


class Action(Table):
    type: AnyCase[ActionType]
    x: int | float | None = None
    """In pixels; a float from 0 to 1 is a share of the screen. A desktop gets pixels only."""
    y: int | float | None = None
    end_x: int | float | None = None
    end_y: int | float | None = None
    text: str | None = None
    key: str | None = None
    """A name such as `enter` or `s`, or several pressed together, as in `ctrl+s`."""
    modifiers: Many[str] = ()
    scroll_direction: AnyCase[Literal["up", "down", "left", "right"]] = "down"
    scroll_amount: int = Field(default=3, ge=0, le=1000)
    seconds: float = Field(default=1, ge=0, le=600)
    """To wait."""
    answer: str = ""
    """The agent's words, as with `done` and `give_up`."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if missing := [name for name in _NEEDS.get(self.type, ()) if getattr(self, name) is None]:
            raise ValueError(f"{self.type} needs {' and '.join(missing)}")
        return self

    @property
    def keys(self) -> list[str]:
        """The modifiers and then the key, in lower case."""
        key = self.key or ""
        parts = [*filter(None, key[:-1].split("+")), "+"] if key.endswith("+") else key.split("+")
        return [part.strip().lower() or "space" for part in (*self.modifiers, *(parts if key else ()))]

    def in_pixels(self, viewport: tuple[int, int]) -> Self:
        places = {}
        for name, size in zip(("x", "y", "end_x", "end_y"), viewport * 2, strict=True):
            if (value := getattr(self, name)) is not None:
                is_share = isinstance(value, float) and 0 <= value <= 1
                places[name] = min(size - 1, round(value * size)) if is_share else round(value)
        return self.model_copy(update=places)


@dataclass(frozen=True)
class Observation:
    screenshot: bytes = field(repr=False)
    """A PNG."""
    viewport: tuple[int, int]
    """Its width and height."""
    accessibility_tree: str | None = None
    """XML, where the desktop has it."""
    message: str | None = None
    """The gate's refusal, in the first observation after it; or why the last action was impossible."""


class Desktop(Protocol):
    """Each method raises DesktopError when the desktop does not do as asked."""

    async def reset(self) -> None:
        """Get ready for a trial, or fail if the desktop is not alive."""

    async def observe(self) -> Observation: ...

    async def act(self, action: Action) -> None: ...

    async def run(self, command: str | Sequence[str], *, shell: bool = False) -> Completed:
        """The output is what the command wrote to standard output."""

    async def read(self, path: str) -> bytes:
        """Raises FileNotFoundError if there is no such file."""


class DesktopTask(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def instruction(self) -> str: ...

    @property
    def digest(self) -> str: ...

    @property
    def side_effects(self) -> bool:
        """Evaluating it disturbs the desktop, as by pressing Ctrl+S, and may so do the agent's work."""

    async def set_up(self, desktop: Desktop, folder: Path) -> None:
        """`folder` is on the host, and for this trial alone. Raises an Outage if it fails."""

    async def evaluate(self, desktop: Desktop, folder: Path, gave_up: bool) -> Verdict:
        """Where it can't tell, it gives no score or raises an Outage."""
