"""`donegate inject`."""

import sys
import time
from collections import Counter
from json import dumps
from pathlib import Path
from typing import Literal, get_args

from donegate.authoring import inject as injection
from donegate.authoring.fault_trial import Outcome
from donegate.authoring.faults import Kind
from donegate.authoring.inject import Order, Tried
from donegate.runs.executor import default_jobs
from donegate.text import counted, printable

_DROPPED = {
    "unnoticed": "went unnoticed by the check",
    "hung": "made the check hang",
    "broke_setup": "broke the setup",
    "not_undone": "still failed once undone",
}


def inject(
    repository: Path,
    /,
    *,
    check: str,
    count: int,
    out: Path,
    kind: tuple[Kind, ...] = (),
    path: tuple[str, ...] = (),
    setup: tuple[str, ...] = (),
    seed: int = 0,
    sandbox: Literal["auto", "bubblewrap", "local"] | str = "auto",
    jobs: int | None = None,
    json: bool = False,
) -> int:
    """Make error-recovery tasks by putting faults into a repository.

    Parameters
    ----------
    repository
        A git repository or a plain folder with Python, TypeScript or JavaScript. It is only read.
    check
        The command that passes now, and that each fault must make fail.
    count
        How many tasks to make.
    out
        A new or empty folder for them, outside the repository.
    kind
        Only faults of this kind; may be repeated.
    path
        Only in the files that match this pattern, in the syntax of .gitignore; may be repeated.
    setup
        Bash code that installs what the check needs. It runs once for each task; may be repeated.
    seed
        The same seed gives the same tasks.
    sandbox
        Where the setup and the check run.
    jobs
        Faults tried at a time. By default one for each processor, and at most 4.
    json
        Print the summary and every fault that was tried as one JSON object.
    """
    order = Order(
        repository=repository,
        check=check,
        count=count,
        out=out,
        kinds=kind,
        paths=path,
        setup=setup,
        seed=seed,
        sandbox=sandbox,
        jobs=default_jobs() if jobs is None else jobs,
    )
    started = time.monotonic()
    tried = injection.inject(order, _show)
    seconds, outcomes = time.monotonic() - started, Counter[str](one.outcome for one in tried)
    kept = outcomes["kept"]
    rate, share = 60 * kept / seconds, kept / len(tried)
    if json:
        counts = {"asked": count, "tried": len(tried), **{name: outcomes[name] for name in get_args(Outcome)}}
        summary = {**counts, "share_kept": share, "tasks_per_minute": rate, "seconds": seconds}
        print(dumps({"out": str(out), "summary": summary, "faults": [_as_json(one) for one in tried]}, indent=2))
    else:
        print(f"Kept {kept} of {counted(len(tried), 'fault')} ({share:.0%}), at {rate:.1f} tasks per minute.")
        if dropped := [f"{outcomes[name]} {words}" for name, words in _DROPPED.items() if outcomes[name]]:
            print(f"Dropped: {', '.join(dropped)}.")
        if kept:
            print(printable(f"The tasks are in {out}"))
    if kept < count:
        print(_shortfall(order, outcomes), file=sys.stderr)
    return int(kept < count)


def _show(tried: Tried) -> None:
    fault, result = tried.fault, tried.task or f"dropped, {_DROPPED[tried.outcome]}"
    print(printable(f"{fault.path}:{fault.line} {fault.kind}: {result}"), file=sys.stderr)


def _as_json(tried: Tried) -> dict[str, object]:
    fault = {key: getattr(tried.fault, key) for key in ("kind", "path", "line", "before", "after")}
    return {**fault, "outcome": tried.outcome, "task": tried.task}


def _shortfall(order: Order, outcomes: Counter[str]) -> str:
    why = "there are no more faults to try"
    if outcomes.total() == order.most_tries:
        why = f"the search ends after {order.most_tries} faults; point --path at the code that the check covers"
    message = f"Made {outcomes['kept']} of the {counted(order.count, 'task')} asked for: {why}."
    if order.setup and not outcomes["kept"]:
        message += " If the setup builds or installs the source, build in the check, or install with `pip install -e`."
    return message
