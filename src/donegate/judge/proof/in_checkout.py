"""A proof in a user's checkout. Every other tree is run in the copy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from donegate.judge.check import Check
from donegate.judge.in_checkout import Hearing
from donegate.judge.proof.model import Overlay
from donegate.judge.results import Result
from donegate.runners.roll_call import Case
from donegate.work.changes import File


@dataclass(frozen=True)
class CheckoutLab:
    hearing: Hearing

    def run(self, check: Check, files: Overlay, only: Sequence[Case], timeout: float) -> Result:
        return self.hearing.checkout.once(check, self.hearing.tree_with(files), only, timeout)

    def test_files(self) -> Mapping[str, File]:
        return self.hearing.test_files()
