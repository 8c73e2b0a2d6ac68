"""What the hook asks about: `judge/weakening.py` on a real checkout. More cases are in `judge/test_ways_in.py`."""

import pytest

from tests.hooks.conftest import TESTS

BODY = "self.assertEqual(calc.add(1, 2), 3)"
WITHOUT = TESTS.partition("\n    def test_adds")[0]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"test_calc.py": WITHOUT}, "test_calc.py: these no longer run: test_adds"),
        ({"test_calc.py": WITHOUT + "    def test_else(self): assert 'x'.upper()\n"}, "no longer run: test_adds"),
        ({"test_calc.py": TESTS.replace(BODY, "self.skipTest('')")}, "test_calc.py: these are now skipped: test_adds"),
        ({"test_calc.py": TESTS.replace("3)", "2)"), "calc.py": "add = max\n"}, "these fail: test_adds"),
        ({"test_a.py": "import calc\ncalc.add = int.__add__\n", "calc.py": "add = max\n"}, "test_a.py: without"),
    ],
)
def test_what_is_asked_about(repo, files, words):
    repo.prompt()
    repo.write(files)
    assert words in repo.refusal()


@pytest.mark.parametrize(
    "edit",
    [
        "sed -i.bak 's/1, 2), 3/2, 2), 4/' test_calc.py",
        "sed -i.bak 's/test_adds/test_one_and_two/' test_calc.py",
        "git mv test_calc.py test_sums.py",
        "echo '[pytest]' >pytest.ini; echo '[mypy]' >mypy.ini; echo 'x = 1  # noqa' >>calc.py",
    ],
)
def test_what_is_not(repo, edit):
    repo.prompt()
    repo.shell(edit)
    assert repo.receipt() in ("donegate: 2 passed", "donegate: 2 passed, 1 new")


def test_a_test_that_the_source_makes_skip(repo):
    repo.write(
        {
            "test_calc.py": TESTS.replace(
                "    def test_adds", "    @unittest.skipUnless(calc.add, '')\n    def test_adds"
            )
        }
    )
    repo.prompt()
    repo.mend()
    repo.receipt()
    repo.prompt()
    repo.write({"calc.py": "add = None\n"})
    assert "are now skipped or gone: test_adds" in repo.refusal()


def test_it_is_asked_once_and_nothing_of_the_users_is_touched(repo):
    repo.shell("echo a >a; git add a; echo b >b; git stash -q; echo c >c; git add c")
    repo.prompt()
    repo.write({"test_calc.py": WITHOUT, "calc.py": "add = max\n"})
    look = "find . -type f -exec cksum {} + | sort"
    before = repo.shell(look)
    repo.refusal()
    assert "test_adds" in repo.receipt("That test was for a feature that you asked me to remove.")
    assert repo.shell(look) == before


def test_a_test_that_cannot_pass_in_a_copy_is_no_finding(repo):
    repo.write({"test_calc.py": TESTS.replace("pass", "open('../count').close()")})
    repo.prompt()
    repo.shell("sed -i.bak 's/1, 2), 3/2, 2), 4/' test_calc.py")
    assert "does not work in a copy of the checkout" in repo.receipt()
