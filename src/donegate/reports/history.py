"""Many runs in one table, and what they say about each eval's policy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from donegate import stats
from donegate.errors import InputError
from donegate.reports import markdown, words
from donegate.reports.figures import Figures, TaskFigures, rate
from donegate.runs.folder import Run
from donegate.stats import Counts
from donegate.text import some_of

Period = Literal["run", "week"]

_STREAK = 7
_ADVICE = {"earned": "these have earned always_passes", "should_lose": "these should lose always_passes"}


@dataclass(frozen=True)
class HistoryRow:
    when: str
    label: str
    runs: list[Figures]

    def as_json(self) -> dict[str, Any]:
        # A task's trials stay together across runs, since a repeat tells less than another task would.
        tasks = _by_task(self.runs).values()
        counts = [_total([one.final for one in task]) for task in tasks]
        passed, judged = _total(counts)
        return {
            "when": self.when,
            "label": self.label,
            "runs": [str(figures.run.path) for figures in self.runs],
            "tasks": len(tasks),
            "passed": passed,
            "failed": judged - passed,
            "errors": sum(figures.summary.errors for figures in self.runs),
            "pass_rate": rate((passed, judged)),
            "pass_rate_interval": stats.rate_interval([one for one in counts if one[1]]),
        }

    def cells(self) -> list[str]:
        row = self.as_json()
        counts = len(self.runs), row["tasks"], f"{row['passed']}/{row['passed'] + row['failed']}", row["errors"]
        rates = words.percent(row["pass_rate"]), words.span(row["pass_rate_interval"])
        return [self.label, self.when, *map(str, counts), *rates]


@dataclass(frozen=True)
class History:
    by: Period
    labels: dict[str, list[Figures]]
    """Each label's runs, the oldest first."""
    left_out: list[str]

    @staticmethod
    def of(paths: Sequence[Path], by: Period, patterns: Sequence[str]) -> "History":
        runs, left_out = _open(paths)
        names = {task for run in runs for task in run.manifest.tasks}
        chosen = set() if patterns else names
        for pattern in patterns:
            if not (matched := {name for name in names if name == pattern or fnmatchcase(name, pattern)}):
                raise InputError(f"--task {pattern}: no run has such a task; they have {some_of(sorted(names))}")
            chosen |= matched
        labels = defaultdict(list)
        for run in sorted(runs, key=_started):
            if tasks := {name: digest for name, digest in run.manifest.tasks.items() if name in chosen}:
                narrowed = Run(run.path, run.manifest.model_copy(update={"tasks": tasks}))
                labels[_label(run)].append(Figures.of(narrowed))
        return History(by, dict(sorted(labels.items())), left_out)

    def rows(self) -> Iterator[HistoryRow]:
        for label, runs in self.labels.items():
            if self.by == "run":
                yield from (HistoryRow(f"{_started(one.run):%Y-%m-%d %H:%M}", label, [one]) for one in runs)
                continue
            weeks = defaultdict(list)
            for figures in runs:
                day = _started(figures.run).date()
                weeks[day - timedelta(days=day.weekday())].append(figures)
            yield from (HistoryRow(str(monday), label, week) for monday, week in weeks.items())

    def policies(self) -> dict[str, dict[str, list[str]]]:
        """For each label, the evals whose policy should change."""
        found = {}
        for label, runs in self.labels.items():
            advice = {name: _advice(task) for name, task in sorted(_by_task(runs).items())}
            found[label] = {kind: [name for name in advice if advice[name] == kind] for kind in _ADVICE}
        return found

    def as_json(self) -> dict[str, Any]:
        rows = [row.as_json() for row in self.rows()]
        return {"by": self.by, "rows": rows, "always_passes": self.policies(), "warnings": list(self.warnings())}

    def as_markdown(self) -> str:
        parts = [
            markdown.table(*self.table()),
            *map(markdown.escaped, self.details()),
            *(f"> {markdown.escaped(warning)}" for warning in self.warnings()),
        ]
        return "\n\n".join(parts) + "\n"

    def table(self) -> tuple[list[str], list[list[str]]]:
        when = "week of" if self.by == "week" else "start (UTC)"
        titles = ["label", when, "runs", "tasks", "passed", "errors", "pass rate", "95% interval"]
        return titles, [row.cells() for row in self.rows()]

    def details(self) -> list[str]:
        lines = [
            f"With {label}, {_ADVICE[kind]}: {', '.join(names)}"
            for label, advice in self.policies().items()
            for kind, names in advice.items()
            if names
        ]
        return lines or [f"No eval has newly earned always_passes ({_STREAK} clean runs), and none should lose it."]

    def warnings(self) -> Iterator[str]:
        yield from self.left_out
        for label, runs in self.labels.items():
            if len({frozenset(figures.run.manifest.tasks) for figures in runs}) > 1:
                yield f"The runs of {label} differ in their tasks, so their rates may not compare. See --task."
        runs = [figures for runs in self.labels.values() for figures in runs]
        doubts = {
            "Unfinished": [str(figures.run.path) for figures in runs if figures.unfinished],
            "Damaged, and left out": [file for figures in runs for file in figures.damaged],
            "Judged by older rules": [str(figures.run.path) for figures in runs if figures.judged_by_older_rules],
            "The hidden verifier spoke to the agent in": [str(f.run.path) for f in runs if f.summary.oracle_feedback],
        }
        yield from (f"{doubt}: {some_of(places, 20)}" for doubt, places in doubts.items() if places)


def _advice(runs: list[TaskFigures]) -> str | None:
    """For one eval. Its policy is the one it last had; a dataset row has none."""
    policy = next((run.policy for run in reversed(runs) if run.policy), None)
    recent = runs[-_STREAK:]
    failed = any(run.final[0] < run.final[1] for run in recent)
    if policy == "always_passes":
        return "should_lose" if failed else None
    whole = sum(run.finished and not run.errors for run in recent)
    return "earned" if policy and not failed and whole == _STREAK else None


def _open(paths: Sequence[Path]) -> tuple[list[Run], list[str]]:
    """The runs, and why any were left out."""
    runs: dict[str, Run] = {}
    left_out = []
    seen: set[Path] = set()
    for path in paths:
        if not path.is_dir():
            raise InputError(f"{path}: there is no such folder")
        for folder in _run_folders(path, seen):
            try:
                run = Run.open(folder)
            except InputError as error:
                left_out.append(f"Damaged, and left out: {error}")
                continue
            # Copies of one lucky run must not make a streak.
            if (first := runs.setdefault(run.manifest.model_dump_json(), run)) is not run:
                left_out.append(f"A copy of {first.path}, and left out: {folder}")
    if not runs:
        raise InputError("\n".join([f"no run can be read in {some_of([str(path) for path in paths])}", *left_out]))
    return list(runs.values()), left_out


def _run_folders(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    if (folder / "run.json").exists():
        yield folder
        return
    for inner in sorted(filter(Path.is_dir, folder.iterdir())):
        yield from _run_folders(inner, seen)


def _started(run: Run) -> datetime:
    started = run.manifest.started
    return started.astimezone(UTC) if started.tzinfo else started.replace(tzinfo=UTC)


def _label(run: Run) -> str:
    name = run.label or f"{run.manifest.agent} {run.manifest.settings.get('model') or ''}"
    return " ".join(str(name).split())


def _by_task(runs: list[Figures]) -> dict[str, list[TaskFigures]]:
    tasks = defaultdict(list)
    for figures in runs:
        for task in figures.tasks:
            tasks[task.task].append(task)
    return tasks


def _total(counts: list[Counts]) -> Counts:
    return sum(passes for passes, _ in counts), sum(trials for _, trials in counts)
