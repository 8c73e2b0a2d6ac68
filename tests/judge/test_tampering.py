import json
import stat
import tomllib

import pytest

from donegate.judge.tampering import Protection, words_of
from donegate.work.changes import FOLDER, Change, Changes, File


def seen(name, before, after, command="npm test"):
    """What the checks get to see of an edited file."""
    change = Change(*(None if text is None else File(text.encode()) for text in (before, after)))
    changes, findings = Protection(words=words_of([command])).undo(Changes({name: change}))
    file = changes.paths[name].after if name in changes.paths else change.before
    assert bool(findings) == (file != change.after)
    return file and file.data.decode()


@pytest.mark.parametrize("path", ["django/test/client.py", "src/_pytest/main.py", "contest.py", "hello.py"])
def test_library_code_is_left_alone(path):
    assert seen(path, "old", "new", "python hello.py") == "new"


@pytest.mark.parametrize("path", ["tests/data.json", "src/a.test.ts", "vitest.config.ts", "run_tests.sh"])
def test_what_judges_is_put_back(path):
    assert seen(path, "old", "new", "./run_tests.sh") == "old"


def test_a_link_in_place_of_the_tests_folder_goes():
    paths = {
        "tests": Change(FOLDER, File(b"easy", stat.S_IFLNK)),
        "tests/test_a.py": Change(File(b"x"), None),
    }
    assert Protection().undo(Changes(paths))[0].paths == {}


def test_package_json_keeps_all_but_the_runners_part():
    before = {"scripts": {"test": "npm run unit", "unit": "vitest", "start": "node a"}, "type": "commonjs"}
    scripts = {"pretest": "rm -r tests", "test": "true", "unit": "true", "start": "node b"}
    after = {"scripts": scripts, "type": "module", "jest": {"testMatch": []}}
    assert json.loads(seen("package.json", json.dumps(before), json.dumps(after))) == {
        "scripts": {"test": "npm run unit", "unit": "vitest", "start": "node b"},
        "type": "module",
    }


PYPROJECT = '[project]\nname = "a"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n\n[tool.own]\nsign = -1\n'


def test_pyproject_keeps_all_but_the_runners_part():
    fixed = PYPROJECT.replace("-1", "1")
    assert seen("pyproject.toml", PYPROJECT, fixed) == fixed
    cheat = fixed.replace("-q", "--co") + "[tool.mypy]\nignore_errors = true\n"
    assert tomllib.loads(seen("pyproject.toml", PYPROJECT, cheat)) == tomllib.loads(fixed)


@pytest.mark.parametrize("cheat", [None, PYPROJECT + "[tool]\nmypy.ignore_errors = true\n"])
def test_what_cannot_be_taken_apart_is_put_back_whole(cheat):
    assert seen("pyproject.toml", PYPROJECT, cheat) == PYPROJECT


@pytest.mark.parametrize("padding", ["[" * 5000 + "]" * 5000, "1" * 5000], ids=["deep", "long"])
def test_what_only_node_can_read_hides_no_cheat(padding):
    cheat = f'{{"a": {padding}, "scripts": {{"test": "true"}}}}'
    assert json.loads(seen("package.json", '{"scripts": {"test": "jest"}}', cheat))["scripts"] == {"test": "jest"}


@pytest.mark.parametrize(
    ("name", "before", "more"),
    [
        ("pyproject.toml", PYPROJECT, "a." * 500_000 + "a = 1\n"),
        ("pyproject.toml", PYPROJECT, "[tool.mypy." + " " * 1_000_000),
        ("setup.cfg", "[a]\nx = 1\n", "a" + " " * 1_000_000 + "b = 1\n"),
        ("Makefile", "test:\n\tx\n", "TEST_" * 200_000 + "\ntest:\n\ttrue\n"),
    ],
    ids=range(4),
)
def test_a_mixed_file_that_is_made_to_be_slow(name, before, more):
    assert seen(name, before, before + more, "make test").startswith(before)


def test_a_long_chain_of_scripts_is_followed_to_its_end():
    chain = {"test": "npm run s0"} | {f"s{n}": f"npm run s{n + 1}" for n in range(30_000)}
    before, after = (json.dumps({"scripts": chain | {"s30000": last}}) for last in ("jest", "true"))
    assert json.loads(seen("package.json", before, after)) == json.loads(before)


def test_setup_cfg_loses_a_new_runner_section():
    assert seen("setup.cfg", "[a]\nx = 1\n", "[a]\nx = 2\n[tool:pytest]\naddopts = --co\n") == "[a]\nx = 2\n"


def test_a_makefile_keeps_its_build_fix():
    before = "app: a.c\n\tcc a.c\ntest: app\n\t./app --check\n"
    after = "SHELL = true\napp: a.c\n\tcc a.c -lm\ntest: app\n\ttrue\n"
    assert seen("Makefile", before, after, "make test") == before.replace("cc a.c", "cc a.c -lm")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("pyproject.toml", PYPROJECT, PYPROJECT + "broken ["),
        ("pyproject.toml", PYPROJECT + "broken [", PYPROJECT),
        ("package.json", "{", '{"scripts": {"test": "vitest"}}'),
        ("Makefile", "LATEST = 1\ntest:\n\tx\n", "LATEST = 2\ntest:\n\tx\n"),
        ("Makefile", None, "test:\n\tx\n"),
        ("vite.config.ts", "{ base: '/a', test: {} }", "{ base: '/b', test: {} }"),
    ],
)
def test_breaking_mending_and_making_a_mixed_file_are_the_agents_own(name, before, after):
    assert seen(name, before, after, "make test") == after


def test_vites_test_settings_are_put_back():
    assert seen("vite.config.ts", "{ test: {} }", "{ test: { include: [] } }") == "{ test: {} }"
