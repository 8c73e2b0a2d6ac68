import random

import pytest

from donegate.rewards.replies import patch_in
from donegate.swebench.diffs import applicable, changed_paths, resulting_paths
from donegate.work.changes import Change, Changes, File
from donegate.work.patch import as_patch
from tests.support.fuzz import mutated, pumped

NAMES = ["with space.txt", 'quo"te\\.txt', "näme", "new\nline"]
DIFF = as_patch(Changes({name: Change(None, File(b"a\n")) for name in NAMES}))
DIFF += 'diff --git a/old "b/\\303\\251\\t"\nrename from old\nrename to "\\303\\251\\t"\n'
DIFF += "diff --git a/empty b/empty\ndeleted file mode 100644\n"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_paths_are_read_as_git_quotes_them(end):
    assert changed_paths(DIFF.replace("\n", end)) == [*NAMES, "old", "é\t", "empty"]


def test_any_text_is_read():
    chance = random.Random(0)
    damaged = [mutated(DIFF, chance) for _ in range(1000)]
    for diff in damaged + [pumped(DIFF, chance, 500_000) for _ in range(20)]:
        assert set(resulting_paths(diff)) <= set(changed_paths(diff))
        assert applicable(diff).endswith("\n")
        assert patch_in(f"```diff\n{diff}\n```") in f"{diff}\n"
