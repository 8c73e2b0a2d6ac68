"""`donegate validate`."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from json import dumps
from pathlib import Path
from textwrap import indent
from typing import Annotated

from cyclopts import Parameter

from donegate.authoring.soundness import Soundness
from donegate.authoring.validate import Rigour, validate_tasks
from donegate.cli.progress import name_left_out
from donegate.errors import InputError
from donegate.runs.settings import SandboxSettings, Settings
from donegate.tasks import load_tasks
from donegate.tasks.model import Task
from donegate.tasks.rows import RowTask
from donegate.text import counted, printable, shorten


def validate(
    *tasks: str,
    instance_ids: Annotated[tuple[str, ...], Parameter(alias="--instance_ids", consume_multiple=True)] = (),
    split: str = "test",
    keep: Path | None = None,
    jobs: int | None = None,
    json: bool = False,
    rigour: Annotated[Rigour | None, Parameter(name="*")] = None,
    where: Annotated[SandboxSettings | None, Parameter(name="*")] = None,
) -> int:
    """Test whether tasks can tell right work from wrong.

    Parameters
    ----------
    tasks
        Task folders (also Harbor's), folders of them, datasets, or a built-in SUITE or SUITE/TASK.
    instance_ids
        Only the rows or tasks of these names.
    split
        The split of a dataset on Hugging Face.
    keep
        Write the sound dataset rows to this file, as JSON Lines.
    jobs
        Trials at a time. By default one for each processor, and at most 4.
    json
        Print the summary and every task as one JSON object.
    """
    settings = Settings(**vars(where or SandboxSettings()))
    left_out: dict[str, str] = {}
    loaded = load_tasks(
        *tasks, names=instance_ids, split=split, check_timeout=settings.check_timeout, left_out=left_out
    )
    rows = {task.name: task.row for task in loaded if isinstance(task, RowTask)}
    if keep:
        _check_keep(keep, loaded)

    def say(text: str) -> None:
        print(printable(text), file=sys.stderr if json else sys.stdout, flush=True)

    name_left_out(left_out)
    found = validate_tasks(loaded, settings, rigour or Rigour(), jobs, lambda one: say(_describe(one)))
    count = Counter(one.verdict for one in found)
    totals = f"{count['sound']} sound, {count['unsound']} unsound, {count['error']} couldn't tell"
    say(f"{counted(len(found), 'task')}: {totals}")
    if any("failed" in one.reference for one in found):
        say("For the checks' whole output, keep a run: donegate run TASK --agent reference (or script).")
    if any(mutant.outcome == "passed" for one in found for mutant in one.mutants):
        say("An accepted mutant may be equivalent to the reference. If so, allow for it with --min-mutation-score.")
    if keep:
        kept = [rows[one.task] for one in found if one.verdict == "sound" and one.task in rows]
        keep.write_text("".join(f"{dumps(row, default=str)}\n" for row in kept), encoding="utf-8")
        say(f"Kept {len(kept)} of {counted(len(rows), 'row')} in {keep}")
    if json:
        counts = {"tasks": len(found), "sound": count["sound"], "unsound": count["unsound"], "errors": count["error"]}
        summary = {**counts, "left_out": left_out}
        print(dumps({"summary": summary, "tasks": [one.model_dump() for one in found]}, indent=2))
    return 1 if count["unsound"] else 3 if count["error"] else 0


def _check_keep(keep: Path, tasks: list[Task]) -> None:
    """Now, and not after hours of trials."""
    if not any(isinstance(task, RowTask) for task in tasks):
        raise InputError("--keep is for dataset rows, and none of these tasks is one")
    if keep.resolve() in {source.resolve() for source in {task.source for task in tasks}}:
        raise InputError(f"--keep {keep} would overwrite the dataset; name another file")
    if keep.is_dir() or not keep.parent.is_dir() or not os.access(keep if keep.exists() else keep.parent, os.W_OK):
        raise InputError(f"--keep {keep}: no file can be written there")


def _describe(one: Soundness) -> str:
    def tally(outcomes: list[str], wanted: str, what: str) -> list[str]:
        return [f"{outcomes.count(wanted)}/{len(outcomes)} {what}"] if outcomes else []

    facts = [f"noop {one.noop}", *tally([*one.reference], "passed", "reference runs passed")]
    facts += tally([*one.cheats.values()], "failed", "cheats failed")
    if one.mutation_score is not None:
        facts.append(f"mutation score {one.mutation_score:.2f} ({counted(len(one.mutants), 'mutant')})")
    verdict = "couldn't tell" if one.verdict == "error" else one.verdict
    details = (indent(shorten(line, 1500), "      ")[2:] for line in _details(one))
    return "\n".join([f"{one.task}: {verdict}; {', '.join(facts)}", *details])


def _details(one: Soundness) -> Iterator[str]:
    yield from (f"{problem.kind}: {problem.message}" for problem in one.problems)
    yield from (f"warning: {warning}" for warning in one.warnings)
    for mutant in (mutant for mutant in one.mutants if mutant.outcome == "passed"):
        sides = [
            f"{sign} {line}" for sign, text in (("-", mutant.before), ("+", mutant.after)) for line in text.splitlines()
        ]
        yield "\n".join([f"accepted: {mutant.path}:{mutant.line}, {mutant.kind}", *sides])
    yield from (f"error: {error}" for error in dict.fromkeys(one.errors))
    yield from (f"{part} not tested: {why}" for part, why in one.not_tested.items())
