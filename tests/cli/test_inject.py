import json

import pytest

PROJECT = {
    "count.py": "def up_to(end):\n    n = 0\n    while n != end:\n        n += 1\n    return n\n",
    "check.py": "from count import up_to\nassert up_to(3) == 3\n",
}


@pytest.fixture
def inject(cli, write):
    def inject(*options, files=PROJECT, check="python3 check.py", count=1):
        fixed = "--check", check, "--count", count, "--out", "tasks", "--sandbox", "local"
        return cli("inject", write(files, "project"), *fixed, *options)

    return inject


def test_json_names_the_tasks_and_the_figures(inject, tmp_path):
    done = inject("--kind", "inverted-condition", "--json")
    printed = json.loads(done.stdout)
    summary, [fault] = printed["summary"], printed["faults"]
    assert (done.returncode, summary["kept"], summary["share_kept"]) == (0, 1, 1)
    assert summary["tasks_per_minute"] == pytest.approx(60 / summary["seconds"])
    assert (fault["path"], fault["line"], fault["after"]) == ("count.py", 3, "while n == end:")
    assert (tmp_path / "tasks" / fault["task"] / "solution.sh").exists()


def test_a_hang_is_counted_and_too_few_tasks_are_said(inject):
    done = inject("--kind", "wrong-operator", "--kind", "inverted-condition", count=2)
    assert done.returncode == 1
    assert "Kept 1 of 2 faults (50%)" in done.stdout
    assert "Dropped: 1 made the check hang." in done.stdout
    assert "Made 1 of the 2 tasks asked for: there are no more faults to try." in done.stderr


def test_a_check_that_fails_from_the_start(inject, tmp_path):
    done = inject(check="echo no database; exit 4")
    assert done.returncode == 2
    assert "fails before any fault is put in" in done.stderr
    assert "exit code 4" in done.stderr and "\nno database" in done.stderr
    assert not (tmp_path / "tasks").exists()


def test_nothing_to_inject(inject):
    done = inject(files={"README.md": "1 < 2", "tests/test_a.py": "assert 1 < 2"})
    assert done.returncode == 2
    assert "there is nothing to inject" in done.stderr
