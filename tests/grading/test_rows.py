import json
import lzma
import re
import subprocess

import pytest

from donegate import InputError, make_eval_script
from donegate.grading import protected
from donegate.grading.diffs import changed_paths, resulting_paths
from donegate.grading.recipes import CLASSIC
from donegate.grading.rows import Row
from tests.support import program, shared

PATCH = "diff --git a/tests/a/b.py b/tests/a/b.py\n--- a/tests/a/b.py\n+++ b/tests/a/b.py\n@@ -1 +1 @@\n-\n+x\n"
ROW = {"repo": "django/django", "version": "4.2", "test_patch": PATCH, "FAIL_TO_PASS": ["a"]}


@pytest.fixture(scope="module")
def official_rows():
    with lzma.open(shared("corpus/grading/rows.jsonl.xz"), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@pytest.mark.parametrize("tests", [["a", "b"], ("a", "b"), iter("ab"), '["a", "b"]', "['a', 'b', 'a']"])
def test_forms_of_a_test_list(tests):
    assert Row.from_metadata(ROW | {"FAIL_TO_PASS": tests}).goal.fail_to_pass == ("a", "b")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("FAIL_TO_PASS", None),
        ("FAIL_TO_PASS", "t.py::a"),
        ("PASS_TO_PASS", "[1]"),
        ("PASS_TO_PASS", "null"),
        ("repo", "some/other"),
        ("version", None),
        ("version", 4.2),
        ("test_patch", ""),
        ("base_commit", "--all"),
        ("log_parser", "parse_log_nothing"),
        ("eval_script", "pytest"),
        ("eval_type", "other"),
        ("install_config", "pytest"),
    ],
)
def test_a_bad_row_is_refused_by_key(key, value):
    with pytest.raises(InputError, match=f"^{key}: "):
        Row.from_metadata(ROW | {key: value})


@pytest.mark.parametrize(
    ("keys", "command", "runner"),
    [
        ({"test_command": "python -m pytest x"}, "python -m pytest x", "Pytest"),
        ({"test_command": "make", "FAIL_TO_PASS": ["t (m.C)"], "repo": "a/b"}, "make", "Unittest"),
        ({"test_cmds": ["cd a", "tox"], "log_parser": "pytest"}, "cd a\ntox", "Pytest"),
        ({"install_config": {"test_cmd": "pytest -v"}}, "pytest -v tests/a/b.py", "Pytest"),
    ],
)
def test_rows_with_a_command_of_their_own(keys, command, runner):
    row = Row.from_metadata(ROW | keys)
    assert (row.recipe.command, type(row.goal.runner).__name__) == (command, runner)


def test_paths_in_a_diff():
    diff = (
        "diff --git a/o n b/n o\nsimilarity index 100%\nrename from o n\nrename to n o\n"
        'diff --git "a/\\303\\244" "b/\\303\\244"\nnew file mode 100644\n'
        "diff --git a/gone b/gone\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n--- a/text\n+++ b/text\n"
    )
    assert changed_paths(diff) == ["o n", "n o", "ä", "gone"]
    assert resulting_paths(diff) == ["n o", "ä"]


def test_official_python_rows_keep_their_command_in_both_shapes(official_rows):
    rows = [row for row in official_rows if row["repo"] in CLASSIC]
    assert {row["repo"] for row in rows} == set(CLASSIC)
    one_of_each = {}
    for row in rows:
        command = re.search("Start Test Output'\n(.*)", row["eval_script"])[1]
        for shape in (row, row | {"eval_script": None, "log_parser": None}):
            script = one_of_each[row["repo"], row["version"], shape is row] = make_eval_script(shape, "/testbed")
            assert command in script
    subprocess.run([program("bash"), "-n"], input="\n".join(one_of_each.values()).encode(), check=True)


def test_no_official_fix_touches_a_protected_file(official_rows):
    paths = {path for row in official_rows for path in changed_paths(row["patch"])}
    assert len(paths) > 1000
    assert [path for path in paths if re.search(f"{protected.TESTS}|{protected.RUNNER_CONFIG}", path)] == []
