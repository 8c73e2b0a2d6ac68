"""The window's state, its layout, and what the mouse and keys do to it."""

from dataclasses import dataclass, field

from donegate.desktops.mock.settings import PAGES, SETTINGS, Setting, Value, defaults, on_page
from donegate.desktops.protocol import Action

SIZE = 800, 600
ROWS = 6
"""How many settings are in view at once."""


@dataclass(frozen=True)
class Element:
    role: str
    name: str
    box: tuple[int, int, int, int]
    """Left, top, width and height."""
    state: tuple[str, ...] = ()
    value: str | None = None

    @property
    def centre(self) -> tuple[int, int]:
        left, top, width, height = self.box
        return left + width // 2, top + height // 2

    def holds(self, x: float, y: float) -> bool:
        left, top, width, height = self.box
        return left <= x < left + width and top <= y < top + height


@dataclass
class Window:
    applied: dict[str, Value] = field(default_factory=defaults)
    shown: dict[str, Value] = field(default_factory=defaults)
    page: str = PAGES[0]
    scrolled: int = 0
    """How many rows are above the view."""
    focus: str | None = None
    is_open: bool = False
    """The drop-down that has the focus shows its options."""
    is_selected: bool = False
    """The field that has the focus has all its text selected."""

    def elements(self) -> list[Element]:
        """What is in view, from back to front."""
        found = [
            Element("page-tab", page, (12, 64 + 48 * row, 156, 40), _state(selected=page == self.page))
            for row, page in enumerate(PAGES)
        ]
        settings, options = on_page(self.page), []
        for row, setting in enumerate(settings[self.scrolled :][:ROWS]):
            found += self._row(setting, top := 72 + 72 * row)
            if self.is_open and self.focus == setting.name:
                options = self._options(setting, top)
        if len(settings) > ROWS:
            place = f"rows {self.scrolled + 1} to {self.scrolled + ROWS} of {len(settings)}"
            found.append(Element("scroll-bar", self.page, (776, 64, 14, 448), value=place))
        status = "No pending changes" if self.shown == self.applied else "Changes are not applied yet"
        found.append(Element("label", status, (210, 544, 400, 40)))
        found.append(Element("push-button", "Apply", (660, 544, 120, 40), _state(focused=self.focus == "Apply")))
        return found + options

    def _row(self, setting: Setting, top: int) -> list[Element]:
        name, value, focused = setting.name, self.shown[setting.name], self.focus == setting.name
        if isinstance(value, bool):
            state = _state(checked=value, unchecked=not value, focused=focused)
            return [Element(setting.role, name, (210, top, 260, 40), state)]
        selected = focused and self.is_selected and not setting.options
        state = _state(focused=focused, expanded=focused and self.is_open, selected=selected)
        label = Element("label", name, (210, top, 260, 40))
        return [label, Element(setting.role, name, (480, top, 270, 40), state, value)]

    def _options(self, setting: Setting, top: int) -> list[Element]:
        return [
            Element("list-item", name, (480, top + 40 * n, 270, 40), _state(selected=name == self.shown[setting.name]))
            for n, name in enumerate(setting.options, 1)
        ]

    def act(self, action: Action) -> None:
        if action.type in ("click", "double_click"):
            for _ in range(1 if action.type == "click" else 2):
                self._click(action.x or 0, action.y or 0)
            self.is_selected = action.type == "double_click"
        elif action.type == "type":
            for character in action.text or "":
                self._press({"\n": "enter", "\t": "tab"}.get(character, character))
        elif action.type == "key":
            keys = "+".join(action.keys)
            self._press({"space": " ", "return": "enter", "esc": "escape"}.get(keys, keys))
        elif action.type == "scroll":
            rows = {"down": 1, "up": -1}.get(action.scroll_direction, 0) * action.scroll_amount
            self.scrolled = max(0, min(self.scrolled + rows, len(on_page(self.page)) - ROWS))
            self.is_open = False

    def _click(self, x: float, y: float) -> None:
        hit = next((element for element in reversed(self.elements()) if element.holds(x, y)), None)
        if self.is_open:  # any click closes the list, and does nothing to what lies behind it
            self.is_open = False
            if hit and hit.role == "list-item" and self.focus:
                self.shown[self.focus] = hit.name
        elif hit and hit.role == "page-tab":
            self.page, self.scrolled, self.focus = hit.name, 0, None
        elif hit and hit.role not in ("label", "scroll-bar"):
            self.focus = hit.name
            self._activate(hit.name)
        else:
            self.focus = None

    def _activate(self, name: str) -> None:
        if name == "Apply":
            self.applied = dict(self.shown)
        elif SETTINGS[name].role == "check-box":
            self.shown[name] = not self.shown[name]
        elif SETTINGS[name].role == "combo-box":
            self.is_open = not self.is_open

    def _press(self, key: str) -> None:
        setting = SETTINGS.get(self.focus or "")
        if key in ("tab", "shift+tab"):
            self._move_focus(1 if key == "tab" else -1)
        elif key == "escape":
            self.is_open = False
        elif setting and setting.role == "entry":
            self._edit(setting.name, key)
        elif setting and setting.options and key in ("up", "down"):
            index = setting.options.index(str(self.shown[setting.name])) + (1 if key == "down" else -1)
            self.shown[setting.name] = setting.options[max(0, min(index, len(setting.options) - 1))]
        elif self.focus and key in (" ", "enter"):
            self._activate(self.focus)

    def _move_focus(self, by: int) -> None:
        order = [*(setting.name for setting in on_page(self.page)), "Apply"]
        row = (order.index(self.focus) + by if self.focus else min(by, 0)) % len(order)
        self.focus, self.is_open, self.is_selected = order[row], False, True
        if self.focus != "Apply":
            self.scrolled = max(row - ROWS + 1, min(self.scrolled, row))

    def _edit(self, name: str, key: str) -> None:
        kept = "" if self.is_selected else str(self.shown[name])
        if len(key) == 1 and key.isprintable():
            self.shown[name] = kept + key
        elif key in ("backspace", "delete"):  # the cursor is always at the end
            self.shown[name] = kept[:-1] if key == "backspace" else kept
        self.is_selected = key == "ctrl+a"


def _state(**flags: bool) -> tuple[str, ...]:
    return tuple(name for name, is_set in flags.items() if is_set)
