from itertools import islice

from donegate.authoring.candidates import candidates, sources
from donegate.judge.ownership import Ownership
from donegate.judge.reach import Reach
from donegate.work.changes import File

FILES = dict.fromkeys(("a.py", "b.py", "c.py"), b"import os\nif a < 1: f(a + 2, b)\nif b > 3: g(a - 4, b)\n")


def test_tests_and_their_configuration_get_no_fault():
    spared = "tests/a.py test_a.py pkg/test/a.py conftest.py setup.py check.py src/a.spec.ts vite.config.ts .ci/a.py"
    files = dict.fromkeys([*spared.split(), "pkg/a.py", "src/a.ts"], File(b"a < 1"))
    ownership = Ownership(Reach.of("python3 check.py", {}.get))
    assert list(sources(files, (), ownership)) == ["pkg/a.py", "src/a.ts"]
    assert list(sources(files, ("src/", "tests/"), ownership)) == ["src/a.ts"]


def test_kinds_and_files_take_turns():
    first = list(islice(candidates(FILES, (), 0), 18))
    assert len({fault.kind for fault in first[:6]}) == 6
    assert len({(fault.kind, fault.path) for fault in first}) == 18


def test_the_seed_alone_decides_the_order():
    one, other = list(candidates(FILES, (), 1)), list(candidates(FILES, (), 2))
    assert one == list(candidates(dict(reversed(FILES.items())), (), 1))
    assert one != other
    assert set(one) == set(other)
