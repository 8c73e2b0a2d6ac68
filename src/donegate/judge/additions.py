"""Hold a claim that tests or code were added against the work. In doubt the claim stands."""

import re

from donegate.judge import table
from donegate.judge.written_tests import text_of
from donegate.trajectory.aside import is_aside
from donegate.trajectory.claims import Addition
from donegate.work.changes import Changes

_SIGN_OF_A_TEST = re.compile(r">>> |\bassert|\bexpect\(|\bdef test|#\[test|```")  # in a file of any name


def additions_in(work: Changes) -> set[Addition]:
    """What the work may be said to have added. Any edit to a test may well add a case to it."""
    written = {path: change for path, change in work.paths.items() if change.after and not change.is_folder_only}

    def signs(side: str) -> int:
        return sum(len(_SIGN_OF_A_TEST.findall(text_of(getattr(one, side)))) for one in written.values())

    edits_a_test = any(re.search(f"{table.TESTS}|{table.EXPECTED_OUTPUT}", path) for path in written)
    kinds: dict[Addition, bool] = {
        "tests": edits_a_test or signs("after") > signs("before"),
        "code": not all(is_aside(path, False) for path in written),
    }
    return {kind for kind, is_there in kinds.items() if is_there}


def nothing_added(kind: Addition) -> str:
    return f"Your reply says that you added {kind}, and the files show none. Do that now, or correct your reply."
