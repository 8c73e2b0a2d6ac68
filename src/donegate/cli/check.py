"""`donegate check`."""

from dataclasses import replace
from json import dumps
from pathlib import Path

from rich.console import Console
from rich.text import Text

from donegate.errors import InputError
from donegate.files import read_text, read_toml, write_atomically
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.session import project_of
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.tree import without_git_variables
from donegate.judge.in_checkout import Checkout, CheckOutcome, verdict_of
from donegate.judge.known import KnownFailures
from donegate.text import counted, printable

_OUTCOMES = {True: ("passed", "green", 0), False: ("failed", "red", 1), None: ("error", "yellow", 3)}


def check(*, record_baseline: bool = False, json: bool = False) -> int:
    """Run the checks of donegate.toml, and judge them as the hook would.

    Parameters
    ----------
    record_baseline
        Write the tests that fail now to donegate-baseline.json. From then on they don't block; new failures do.
    json
        Print the verdict as one JSON object.
    """
    if not (found := project_of(str(Path.cwd()))):
        raise InputError(f'there is no {SETTINGS_FILE} here or above; write one, with a line like: gate = ["pytest"]')
    settings, file = read_toml(Path(found, SETTINGS_FILE), ProjectSettings), Path(found, BASELINE_FILE)
    known = KnownFailures.parse(read_text(file) if file.exists() and not record_baseline else "{}", str(file))
    results = Checkout(Path(found), without_git_variables(), settings.check_timeout, known).run(settings.gate)
    if record_baseline:
        results = _record(results, file)
    verdict = verdict_of(results, len(results))
    outcome, _, exit_code = _OUTCOMES[None if verdict.score is None else verdict.score == 1]
    if json:
        checks = [{"run": r.check.run, "cwd": r.check.cwd, "passed": r.passed, "detail": r.detail} for r in results]
        print(dumps({"outcome": outcome, "score": verdict.score, "reason": verdict.reason, "checks": checks}, indent=2))
        return exit_code
    lines = [Text.assemble(_OUTCOMES[r.passed][:2], " ", printable(r.detail)) for r in results]
    Console().print(*([Text(printable(verdict.output))] if verdict.output else []), *lines, sep="\n", soft_wrap=True)
    return exit_code


def _record(results: list[CheckOutcome], file: Path) -> list[CheckOutcome]:
    """All or nothing, since a half-made record would replace a whole one."""
    if unfit := [result for result in results if not (result.passed or result.failing)]:
        why = "\nNothing was recorded: every check must run to its end, and name each failure."
        return [replace(result, detail=result.detail + why) if result in unfit else result for result in results]
    failing = {KnownFailures.key(result.check): sorted(result.failing) for result in results if result.failing}
    write_atomically(file, KnownFailures(failing=failing).model_dump_json(indent=2) + "\n")

    def recorded(result: CheckOutcome) -> CheckOutcome:
        count = counted(len(result.failing), "known failure")
        return CheckOutcome(result.check, True, f"`{result.check.run}` has {count}, recorded in {file.name}.")

    return [recorded(result) if result.failing else result for result in results]
