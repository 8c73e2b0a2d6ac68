"""Each metric's right and wrong values, through a task file."""

import io

import docx
import pytest

from donegate.errors import CheckError
from tests.support.desktop_tasks import FILE, OUTPUT, MemoryDesktop, load, rule, web_server

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DONEGATE_CACHE_DIR", str(tmp_path / "cache"))


def document(*fonts):
    made, file = docx.Document(), io.BytesIO()
    for font in fonts:
        made.add_paragraph().add_run("Text").font.name = font
    made.save(file)
    return file.getvalue()


async def score(folder, made, **evaluator):
    desktop = MemoryDesktop({"/made": made} if isinstance(made, bytes) else {}, [made])
    task = load(folder, result=OUTPUT if isinstance(made, str) else FILE, **evaluator)
    return (await task.evaluate(desktop, folder, False)).score


BROKEN = [None, b"", b"\xff\xfe{", b"{", b"7", b"[" * 100_000]
KEY = b'[{"key": "a"}, {"key": "j", "when": "x"}]'
CASES = {
    "exact_match": (rule(expected="yes\n"), ["yes\n"], ["yes", "Yes\n", ""]),
    "check_include_exclude": (rule(include=["a", "b"], exclude=["c", "d"]), ["b a"], ["a", "a b d", "", None]),
    "is_extension_installed": (rule(type="contain", expected="a.b"), ["x.y\na.b\n"], ["a-b\n", "", None]),
    "is_extension_installed, not": (rule(type="not_contain", expected="a.b"), ["x.y\n"], ["a.b\n", None]),
    "check_list": (
        rule(expect=["^a$", "b+"], unexpect=["^c", r"a\sb"]),
        [b"a\nbbc", b"b\r\na\r\n"],
        [b"a\n", b"a\nb\nc", b"ab", *BROKEN],
    ),
    "check_json_settings": (
        rule(expected={"a": 500, "b": {"c": None}}),
        [b'{"b": {"c": null}, "a": 500, "z": [1]}'],
        [b'{"a": "500", "b": {"c": null}}', b'{"a": 500, "b": {}}', b'{"a": 500}', b'["a", "b"]', *BROKEN],
    ),
    "check_json_keybindings": (
        rule(expected={"key": "j", "when": "x"}),
        [KEY, b"// Yours go here\r\n" + KEY],
        [b'[{"key": "j"}]', b'{"key": "j", "when": "x"}', b'[{"key": "j", "when": "x", "args": 1}]', *BROKEN],
    ),
    "compare_font_names": (
        rule(font_name="Arial"),
        [document("Arial", "Arial")],
        [document("Arial", "Courier"), document("Arial", None), document("Arial")[:900], *BROKEN],
    ),
}


@pytest.mark.parametrize("name", CASES)
async def test_right_values_pass_and_wrong_ones_fail(tmp_path, name):
    expected, right, wrong = CASES[name]
    scores = [await score(tmp_path, made, func=name.split(",")[0], expected=expected) for made in right + wrong]
    assert scores == [1] * len(right) + [0] * len(wrong)


@pytest.mark.parametrize(
    ("made", "options", "wanted"),
    [
        (b"One two\r\n", {}, 1),
        (b"One two", {}, 0),
        (b"one two\n", {}, 0),
        (b"one TWO\n", {"ignore_case": True}, 1),
        (b" One\t\n two", {"ignore_blanks": True}, 1),
        (b"Onetwo", {"ignore_blanks": True}, 0),
        (b"\xff", {}, 0),
        (None, {}, 0),
    ],
)
async def test_text_is_compared_with_a_reference_even_of_the_same_name(tmp_path, made, options, wanted):
    with web_server((200, b"One two\n")) as (url, _):
        expected = {"type": "cloud_file", "path": url, "dest": FILE["dest"]}
        assert await score(tmp_path, made, func="compare_text_file", expected=expected, options=options) == wanted


@pytest.mark.parametrize(("reply", "cause"), [((404, b"gone"), "HTTP 404"), ((200, b"\xff"), "UnicodeDecodeError")])
async def test_a_bad_reference_is_no_failure(tmp_path, reply, cause):
    with web_server(reply) as (url, _), pytest.raises(CheckError, match=cause):
        await score(tmp_path, b"x", func="compare_text_file", expected={"type": "cloud_file", "path": url, "dest": "x"})
