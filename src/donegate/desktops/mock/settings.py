"""The settings that the window offers."""

from dataclasses import dataclass

Value = bool | str

FILE = "settings.json"
"""Where the desktop keeps the settings that were applied."""


@dataclass(frozen=True)
class Setting:
    page: str
    name: str
    default: Value
    options: tuple[str, ...] = ()

    @property
    def role(self) -> str:
        return "combo-box" if self.options else "check-box" if isinstance(self.default, bool) else "entry"


SETTINGS = {
    setting.name: setting
    for setting in (
        Setting("General", "Display name", "Guest"),
        Setting("General", "Theme", "Light", ("Light", "Dark", "High contrast")),
        Setting("General", "Check for updates", True),
        Setting("General", "Restore windows", False),
        Setting("Editor", "Auto save", False),
        Setting("Editor", "Auto save delay", "250"),
        Setting("Editor", "Line endings", "Auto", ("Auto", "LF", "CRLF")),
        Setting("Editor", "Line numbers", True),
        Setting("Editor", "Word wrap", False),
        Setting("Editor", "Minimap", True),
        Setting("Editor", "Format on save", False),
        Setting("Editor", "Trim whitespace", False),
        Setting("Privacy", "Send usage data", True),
        Setting("Privacy", "Send crash reports", True),
        Setting("Privacy", "Days of history", "7"),
    )
}
PAGES = list(dict.fromkeys(setting.page for setting in SETTINGS.values()))


def defaults() -> dict[str, Value]:
    return {name: setting.default for name, setting in SETTINGS.items()}


def on_page(page: str) -> list[Setting]:
    return [setting for setting in SETTINGS.values() if setting.page == page]


def in_words(value: Value) -> str:
    return f'"{value}"' if isinstance(value, str) else "on" if value else "off"
