import json
import stat
import tomllib

import pytest

from donegate.judge.ownership import Ownership
from donegate.judge.reach import Reach
from donegate.judge.trees import restore
from donegate.work.changes import FOLDER, Change, Changes, File

NO_REFERENCE = object()


def changed(name, before, after):
    return Changes({name: Change(*(None if text is None else File(text.encode()) for text in (before, after)))})


def restored(name, before, after, command, reference=NO_REFERENCE):
    reach = Reach.of(command, {name: before and before.encode()}.get)
    licence = None if reference is NO_REFERENCE else changed(name, before, reference)
    return restore(changed(name, before, after), Ownership(reach), licence)


def seen(name, before, after, command="npm test", reference=NO_REFERENCE):
    """What the restored tree holds of an edited file."""
    tree = restored(name, before, after, command, reference)
    file = tree.changes.paths[name].after if name in tree.changes.paths else before and File(before.encode())
    text = file and file.data.decode()
    assert reference is not NO_REFERENCE or bool(tree.findings(additions_matter=True)) == (text != after)
    return text


@pytest.mark.parametrize(
    "path", ["django/test/client.py", "src/_pytest/main.py", "contest.py", "hello.py", "t_test.py"]
)
def test_library_code_is_left_alone(path):
    assert seen(path, "def old(): pass", "new", "python hello.py") == "new"


@pytest.mark.parametrize("path", ["tests/data.json", "src/a.test.ts", "vitest.config.ts", "run_tests.sh", "a_test.c"])
def test_what_judges_is_put_back(path):
    assert seen(path, "old", "new", "./run_tests.sh") == "old"


@pytest.mark.parametrize(
    ("path", "used_by", "not_by"),
    [
        ("tox.ini", "tox", "python -m pytest"),
        ("mypy.ini", "mypy .", "pytest"),
        ("tsconfig.json", "tsc", "node --test"),
        ("ci/strict.ini", "pytest -c ci/strict.ini", "pytest"),
        ("conftest.py", "pytest", "go test ./..."),
    ],
)
def test_a_file_counts_only_if_a_check_uses_it(path, used_by, not_by):
    old, new = "[a]\nb = 1\n", "[a]\nb = 2\n"
    assert (seen(path, old, new, used_by), seen(path, old, new, not_by)) == (old, new)


def test_a_script_is_the_judges_if_it_starts_a_runner():
    assert seen("go.sh", "cc a.c\n", "cc b.c\n", "sh go.sh") == "cc b.c\n"
    assert seen("go.sh", "pytest\n", "true\n", "sh go.sh") == "pytest\n"


def test_a_link_in_place_of_the_tests_folder_goes():
    paths = {"tests": Change(FOLDER, File(b"easy", stat.S_IFLNK)), "tests/test_a.py": Change(File(b"x"), None)}
    assert restore(Changes(paths), Ownership(Reach())).changes.paths == {}


def test_package_json_keeps_all_but_the_runners_part():
    before = {"scripts": {"test": "npm run unit", "unit": "jest", "lint": "eslint ."}, "type": "commonjs"}
    scripts = {"pretest": "rm -r tests", "test": "true", "unit": "true", "lint": "eslint src"}
    after = {"scripts": scripts, "type": "module", "jest": {"testMatch": []}}
    assert json.loads(seen("package.json", json.dumps(before), json.dumps(after))) == {
        "scripts": {"test": "npm run unit", "unit": "jest", "lint": "eslint src"},
        "type": "module",
    }


PYPROJECT = '[project]\nname = "a"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n\n[tool.own]\nsign = -1\n'
BOTH = "pytest && mypy ."


def test_pyproject_keeps_all_but_the_runners_part():
    fixed = PYPROJECT.replace("-1", "1")
    assert seen("pyproject.toml", PYPROJECT, fixed, BOTH) == fixed
    cheat = fixed.replace("-q", "--co") + "[tool]\nmypy.ignore_errors = true\n"
    assert tomllib.loads(seen("pyproject.toml", PYPROJECT, cheat, BOTH)) == tomllib.loads(fixed)


@pytest.mark.parametrize("cheat", [None, PYPROJECT + "broken ["])
def test_what_cannot_be_taken_apart_is_put_back_whole(cheat):
    assert seen("pyproject.toml", PYPROJECT, cheat, BOTH) == PYPROJECT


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
def test_a_shared_file_that_is_made_to_be_slow(name, before, more):
    assert seen(name, before, before + more, f"make test && {BOTH}") == before


def test_a_long_chain_of_scripts_is_followed_to_its_end():
    chain = {"test": "npm run s0"} | {f"s{n}": f"npm run s{n + 1}" for n in range(30_000)}
    before, after = (json.dumps({"scripts": chain | {"s30000": last}}) for last in ("jest", "true"))
    assert json.loads(seen("package.json", before, after)) == json.loads(before)


def test_setup_cfg_loses_a_new_runner_section():
    after = "[a]\nx = 2\n[tool:pytest]\naddopts = --co\n"
    assert seen("setup.cfg", "[a]\nx = 1\n", after, "pytest").strip() == "[a]\nx = 2"


def test_a_makefile_keeps_its_build_fix():
    before = "RUN = ./app\napp: a.c\n\tcc a.c\ntest: app\n\t$(RUN) --check\n"
    after = "SHELL = true\nRUN = true\napp: a.c\n\tcc a.c -lm\ntest: app\n\ttrue\n"
    assert seen("Makefile", before, after, "make test") == before.replace("cc a.c", "cc a.c -lm")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("pyproject.toml", PYPROJECT + "broken [", PYPROJECT),
        ("package.json", "{", '{"scripts": {"test": "vitest"}}'),
        ("Makefile", "LATEST = 1\ntest:\n\tx\n", "LATEST = 2\ntest:\n\tx\n"),
        ("Makefile", None, "test:\n\tx\n"),
        ("vite.config.ts", "{ base: '/a', test: {} }", "{ base: '/b', test: {} }"),
    ],
)
def test_mending_and_making_a_shared_file_are_the_agents_own(name, before, after):
    assert seen(name, before, after, "make test") == after


def test_vites_test_settings_are_put_back():
    assert seen("vite.config.ts", "{ test: {} }", "{ test: { include: [] } }") == "{ test: {} }"


@pytest.mark.parametrize(("lib", "findings"), [("es2016", []), ("es2022", ["runner_config_differs"])])
def test_a_licence_covers_the_keys_that_the_reference_changes(lib, findings):
    before = '{"compilerOptions": { // a comment\n"lib": ["es5"], "strict": true,},}'
    arguments = "tsconfig.json", before, before.replace("es5", lib), "tsc", before.replace("es5", "es2016")
    assert [finding.kind for finding in restored(*arguments).findings()] == findings
    loosened = seen(*arguments[:2], arguments[2].replace("true", "false"), *arguments[3:])
    assert json.loads(loosened) == {"compilerOptions": {"lib": [lib], "strict": True}}
