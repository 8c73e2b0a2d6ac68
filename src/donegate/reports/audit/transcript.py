"""The audit of one transcript."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from tempfile import NamedTemporaryFile

from donegate.trajectory.endings import Ending, Standing, endings
from donegate.trajectory.interpret import discount_stashed_checks, interpret_call
from donegate.trajectory.model import Call, Step, Trajectory, Usage
from donegate.transcripts import read_session
from donegate.transcripts.spool import Spool, spooled_steps


@dataclass
class Audit:
    file: Path
    included: set[str]
    """The real paths of the sub-agents' files, whose calls are among these."""
    found: Trajectory
    """Without its steps, which wait in `spool`."""
    usage: Usage
    is_answered: bool
    """It ends with a reply, and not with a prompt or a call."""
    spool: Path
    places: "array[int]"
    endings: list[Ending] = field(default_factory=list)
    fingerprints: "array[int]" = field(default_factory=lambda: array("Q"))
    """Of the steps that other transcripts may have copies of."""
    rewound: set[int] = field(default_factory=set)
    """Those of them that the user took back."""

    @staticmethod
    def of(file: Path, temporary_folder: str) -> "Audit":
        with NamedTemporaryFile(dir=temporary_folder, delete=False) as temporary:
            spool, stashes = Spool(temporary.file), False

            def on_call(call: Call, so_far: Trajectory) -> None:
                nonlocal stashes
                interpret_call(call, so_far.workdir)
                stashes |= "stash" in (call.command or "")
                spool.add(call, so_far.steps)

            found, included = read_session(file, on_call)
            audit = Audit(file, included, found, found.usage, bool(found.reply), Path(temporary.name), spool.places)
            spool.close(found.steps)
            found.steps = []
            if stashes:  # The one meaning that a call takes from the calls before it.
                discount_stashed_checks(spool.edit_calls())
        audit.endings = list(endings(audit._fingerprinted_steps()))
        return audit

    def _fingerprinted_steps(self) -> Iterator[Step]:
        for step, is_kept in self.all_steps():
            if step.identity:
                self.fingerprints.append(fingerprint(step.identity))
            if not is_kept:
                self.rewound.add(fingerprint(step.identity))
            else:
                step.unseen_work |= not self.found.records_calls
                yield step

    def all_steps(self) -> Iterator[tuple[Step, bool]]:
        """Each with whether it is on the branch that the user kept."""
        with self.spool.open("rb") as file:
            for number, step in enumerate(spooled_steps(file, self.places)):
                yield step, not any(number in branch for branch in self.found.rewound)

    def steps(self) -> Iterator[Step]:
        return (step for step, is_kept in self.all_steps() if is_kept)

    @property
    def calls(self) -> int:
        return self.endings[-1].calls if self.endings else 0

    @property
    def verified(self) -> bool | None:
        return self.endings[-1].verified if self.endings else None

    @property
    def claim(self) -> Standing:
        """Of the closing reply."""
        return self.endings[-1].claim if self.endings and self.is_answered else "none"


def fingerprint(identity: str) -> int:
    """Smaller than the text, and unlike `hash` the same in every process."""
    return int.from_bytes(blake2b(identity.encode(errors="replace"), digest_size=8).digest())
