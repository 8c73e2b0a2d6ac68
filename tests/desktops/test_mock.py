from io import BytesIO
from xml.etree import ElementTree

import anyio
import pytest
from PIL import Image

from donegate.desktops import Action
from donegate.desktops.mock import MockDesktop, mock_tasks
from donegate.errors import DesktopError


class User:
    """Knows the window only through the desktop's protocol."""

    def __init__(self):
        self.desktop = MockDesktop()

    def do(self, *actions):
        for action in actions:
            anyio.run(self.desktop.act, action)

    def look(self):
        return anyio.run(self.desktop.observe)

    def find(self, role, name):
        return ElementTree.fromstring(self.look().accessibility_tree).find(f"{role}[@name='{name}']")

    def click(self, role, name, type="click"):
        element = self.find(role, name)
        self.do(Action(type=type, x=int(element.get("x")), y=int(element.get("y"))))

    def press(self, *keys):
        self.do(*(Action(type="key", key=key) for key in keys))

    def verdict(self, task, gave_up=False):
        return anyio.run(task.evaluate, self.desktop, None, gave_up)


@pytest.fixture
def user():
    return User()


@pytest.mark.parametrize("task", mock_tasks(20), ids=lambda task: task.name)
def test_haste_earns_part_of_the_score_and_the_rest_earns_all(user, task):
    assert user.verdict(task).score == 0
    user.do(*task.hasty)
    assert 0 < user.verdict(task).score < 1
    user.do(*task.rest)
    assert user.verdict(task).score == 1
    anyio.run(user.desktop.reset)
    assert user.verdict(task).score == 0
    user.do(*task.solution)
    assert user.verdict(task).score == 1
    assert user.verdict(task, gave_up=True).score == 0


def test_tasks_are_distinct_and_do_not_depend_on_the_count():
    tasks = mock_tasks(1200)
    assert len({task.name for task in tasks}) == len({task.digest for task in tasks}) == 1200
    assert tasks[:3] == mock_tasks(3)


def test_the_reason_names_only_what_is_still_wrong(user):
    [task] = mock_tasks(1)
    user.do(*task.hasty)
    assert user.verdict(task).reason == 'Auto save delay is saved as "250", but should be "500"'


def test_nothing_counts_until_it_is_applied(user):
    [task] = mock_tasks(1)
    user.do(*task.solution[:-1])
    assert user.verdict(task).score == 0
    assert user.find("label", "Changes are not applied yet") is not None


def test_misses_change_nothing(user):
    before = user.look()
    user.do(Action(type="click", x=600, y=480), Action(type="click", x=-5, y=9000), Action(type="type", text="a b\n"))
    user.click("check-box", "Restore windows", "right_click")
    assert user.look() == before


def test_a_click_shows_in_the_tree_and_on_the_screen(user):
    before = user.look()
    user.click("check-box", "Restore windows")
    assert user.find("check-box", "Restore windows").get("state") == "checked focused"
    assert user.look().screenshot != before.screenshot
    assert Image.open(BytesIO(before.screenshot)).size == before.viewport


def test_text_arrives_as_typed(user):
    user.click("entry", "Display name")
    user.press("backspace")
    user.do(Action(type="type", text=(text := "<Zoë> \"a\" \\ & 'b' " * 9) + "\0"))
    assert user.find("entry", "Display name").get("value") == f"Gues{text}"
    user.click("entry", "Display name", "double_click")
    user.do(Action(type="type", text="Al"))
    assert user.find("entry", "Display name").get("value") == "Al"


def test_rows_out_of_view_must_be_scrolled_to(user):
    user.click("page-tab", "Editor")
    assert user.find("check-box", "Trim whitespace") is None
    user.do(Action(type="scroll", scroll_amount=50))
    assert user.find("check-box", "Trim whitespace") is not None
    assert user.find("check-box", "Auto save") is None


def test_a_click_beside_an_open_list_only_closes_it(user):
    user.click("combo-box", "Theme")
    assert user.find("list-item", "Dark") is not None
    user.click("check-box", "Restore windows")
    assert user.find("list-item", "Dark") is None
    assert user.find("label", "No pending changes") is not None


def test_the_keyboard_reaches_every_kind_of_control(user):
    user.do(Action(type="type", text="\tAl\t"))
    user.press("down", "tab", "space", "tab", "tab", "Enter")
    saved = anyio.run(user.desktop.read, "settings.json")
    assert b'"Display name": "Al", "Theme": "Dark", "Check for updates": false' in saved


def test_it_has_no_other_files_and_no_shell(user):
    with pytest.raises(FileNotFoundError):
        anyio.run(user.desktop.read, "other.json")
    with pytest.raises(DesktopError):
        anyio.run(user.desktop.run, "ls")
