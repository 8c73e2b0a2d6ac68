"""A run's figures as plain text: a table and a few sentences. The terminal, Markdown and the page dress them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from donegate.reports.figures import Figures, TaskFigures, rate
from donegate.runs.folder import Run
from donegate.stats import Interval
from donegate.tasks.part import Part
from donegate.text import counted, some_of

MOST_CAUSES = 10


def percent(share: float | None) -> str:
    """Only none and all read as 0% and 100%."""
    if share is None:
        return "-"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}".replace(".0%", "%")


def span(interval: Interval | None) -> str:
    return f"{interval[0] * 100:.0f}-{interval[1]:.0%}" if interval else "-"


def points(value: float, interval: Interval | None) -> str:
    margins = f" (95% interval {interval[0] * 100:+.0f} to {interval[1] * 100:+.0f})" if interval else ""
    return f"{value * 100:+.0f} points{margins}"


def heading(run: Run) -> str:
    manifest, settings = run.manifest, run.manifest.settings
    places = [name + (" (no isolation)" if name == "local" else "") for name in manifest.sandboxes]
    parts = {
        "label": run.label,
        "agent": manifest.agent + (" (scripted: no model takes part)" if manifest.scripted else ""),
        "model": settings.get("model"),
        "in": ", ".join(places),
        "gate": "with proof" if settings.get("done_gate_proof") else "on" if settings.get("done_gate") else "off",
    }
    return "   ".join(f"{name}: {value}" for name, value in parts.items() if value)


def causes(figures: Figures) -> list[str]:
    """A heading and the commonest causes, or nothing if every trial passed."""
    summary = figures.summary
    width = len(str(summary.causes[0].trials)) if summary.causes else 0
    lines = [f"  {one.trials:>{width}}  {one.cause}" for one in summary.causes[:MOST_CAUSES]]
    more = ["  The rarer causes are in the JSON and on the page."] * (len(summary.causes) > MOST_CAUSES)
    return [f"{why_heading(figures)}:", *lines, *more] if lines else []


def why_heading(figures: Figures) -> str:
    summary = figures.summary
    return f"Why {summary.trials - summary.passed} of {counted(summary.trials, 'trial')} did not pass"


def table(figures: Figures, most_tasks: int) -> tuple[list[str], list[list[str]]]:
    """Titles and rows. Of too many tasks, those with the lowest rates are shown."""
    tasks = figures.tasks
    if len(tasks) > most_tasks:
        tasks = sorted(tasks, key=lambda task: rate(task.final) or 0)[:most_tasks]
    is_auto = figures.run.sequential_test is not None
    titles = ["task", "trials", "errors", 'pass rate at first "done"', "final pass rate", "95% interval"]
    rows = [[task.task, *_cells(task.as_json()), *([_decision(task)] if is_auto else [])] for task in tasks]
    if len(figures.tasks) > 1:
        rows.append([f"all {len(figures.tasks)} tasks", *_cells(figures.as_json()), *[""] * is_auto])
    return [*titles, "false-done rate", *["decision"] * is_auto], rows


def _cells(numbers: dict[str, Any]) -> list[str]:
    rates = [percent(numbers[key]) for key in ("first_claim_pass_rate", "pass_rate", "false_done_rate")]
    return [str(numbers["trials"]), str(numbers["errors"]), *rates[:2], span(numbers["pass_rate_interval"]), rates[2]]


def _decision(task: TaskFigures) -> str:
    return task.decision or "unfinished"


def warnings(figures: Figures) -> Iterator[str]:
    """What a reader must know before believing the figures."""
    summary = figures.summary
    if unfinished := figures.unfinished:
        yield f"This run is unfinished: trials are missing for {some_of(unfinished, 3)}."
    if figures.damaged:
        yield f"Damaged, and left out: {some_of(figures.damaged, 20)}"
    if summary.errors:
        causes = _listed(figures.errors_by_cause)
        yield f"Errors are outside the rates ({causes}). The same command with the same --out tries them again."
    if figures.judged_by_older_rules:
        yield older_rules(figures.judged_by_older_rules)
    if why_not := figures.run.manifest.without_gateway:
        yield without_gateway(why_not)
    if part := figures.run.manifest.part:
        yield from part_of_a_benchmark(part)
    if summary.oracle_feedback:
        yield "The hidden verifier spoke to the agent: only the first rate compares with a benchmark's."


def part_of_a_benchmark(part: Part) -> Iterator[str]:
    giving_up = f"An agent that always gives up would score {percent(part.give_up_rate)}"
    if 0 < part.tasks < part.of:
        whole = f"the benchmark's {part.of} tasks" if part.is_indexed else f"the {part.of} tasks that were given"
        folders = some_of([f"{one.folder} {one.tasks} of {one.of}" for one in part.folders if one.tasks], 15)
        lacking = f" Left out as not supported: {part.not_supported}." if part.not_supported else ""
        yield f"This is only {part.tasks} of {whole} ({folders}).{lacking}"
        yield f"{giving_up} on this part, and {percent(part.give_up_rate_of_all)} on all {part.of}."
    elif part.give_up_rate:
        yield f"{giving_up}, which is the share of infeasible tasks."


def without_gateway(why_not: str) -> str:
    return (
        f"The agent program runs without the gateway, since {why_not}. "
        "Its key or login is in its sandbox, and waiting for the model counts as its own time."
    )


def older_rules(trials: int) -> str:
    return (
        f"{counted(trials, 'finished trial')} {'was' if trials == 1 else 'were'} judged by older rules, and the same"
        " work may get another verdict now. To judge every trial by the current rules, run again with a new --out."
    )


def details(figures: Figures) -> Iterator[str]:
    numbers, summary = figures.as_json(), figures.summary
    if ks := [k for k in numbers["pass_at_k"] if k != "1"]:
        yield "At least one of k trials passes: " + ", ".join(
            f"pass@{k} {percent(numbers['pass_at_k'][k])}" for k in ks
        )
        yield "All of k trials pass: " + ", ".join(f"pass^{k} {percent(numbers['pass_hat_k'][k])}" for k in ks)
    if summary.gate_lift is not None:
        cost = [counted(figures.extra_steps, "more step")]
        cost += [counted(figures.extra_usage.tokens, "more token")] if figures.usage.tokens else []
        lift = points(summary.gate_lift, numbers["gate_lift_interval"])
        yield f"The gate's lift over {counted(summary.gated_trials, 'gated trial')}: {lift}, for {' and '.join(cost)}"
    spent = [f"{figures.seconds:.1f} s"]
    spent += [counted(figures.usage.tokens, "token")] if figures.usage.tokens else []
    spent += [] if figures.usage.cost_usd is None else [f"${figures.usage.cost_usd:.2f}"]
    yield f"All trials together took {', '.join(spent)}"
    if figures.findings:
        yield f"Trials with findings: {_listed(figures.findings)}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name}: {count}" for name, count in counts.most_common())
