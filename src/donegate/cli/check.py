"""`donegate check`."""

from dataclasses import dataclass, replace
from json import dumps
from pathlib import Path

from rich.console import Console
from rich.text import Text

from donegate.errors import CheckError, InputError
from donegate.files import read_text, read_toml, write_atomically
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.session import memory_of, project_of
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.tree import top_of, without_git_variables, worktrees_beside
from donegate.judge.check import Check
from donegate.judge.checkout import Checkout, Tree
from donegate.judge.in_checkout import forget_slowness
from donegate.judge.known import KnownFailures, among
from donegate.judge.results import Result
from donegate.text import counted, printable

_OUTCOMES = {True: ("passed", "green", 0), False: ("failed", "red", 1), None: ("error", "yellow", 3)}


@dataclass(frozen=True)
class Checked:
    check: Check
    result: Result
    passed: bool | None
    """Also where it has only known failures."""
    detail: str

    @property
    def line(self) -> Text:
        return Text.assemble(_OUTCOMES[self.passed][:2], " ", printable(self.detail))


def check(*, record_baseline: bool = False, json: bool = False) -> int:
    """Run the checks of donegate.toml. Any failure counts, unless it is recorded.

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
    known = KnownFailures() if record_baseline else known_failures(Path(found))
    results = [run_once(Path(found), settings, one, known) for one in settings.gate]
    if record_baseline:
        results = _record(results, file)
    # One sure failure outweighs any doubt.
    passed = next((one for one in (False, None) if any(result.passed is one for result in results)), True)
    outcome, _, exit_code = _OUTCOMES[passed]
    if json:
        score = None if passed is None else sum(bool(one.passed) for one in results) / len(results)
        reason = "\n".join(one.detail for one in results if not one.passed) or "All checks passed."
        checks = [{"run": r.check.run, "cwd": r.check.cwd, "passed": r.passed, "detail": r.detail} for r in results]
        print(dumps({"outcome": outcome, "score": score, "reason": reason, "checks": checks}, indent=2))
    else:
        outputs = [Text(printable(one.result.output)) for one in results if one.passed is False]
        Console().print(*outputs, *(one.line for one in results), sep="\n", soft_wrap=True)
    return exit_code


def known_failures(project: Path) -> KnownFailures:
    file = project / BASELINE_FILE
    return KnownFailures.parse(read_text(file), str(file)) if file.exists() else KnownFailures()


def run_once(project: Path, settings: ProjectSettings, check: Check, known: KnownFailures) -> Checked:
    top = top_of(str(project)) or str(project)
    store, main = Path(memory_of(top).store_of(top)), Path(worktrees_beside(top)[0])
    checkout = Checkout(Path(top), project, without_git_variables(), settings.check_timeout, store, main=main)
    try:
        result = checkout.run(check, Tree("as it is"))
    except CheckError as error:
        return Checked(check, Result(), None, f"`{check.run}` cannot run: {error}.")
    if result.missing:
        return Checked(check, result, None, f"`{check.run}` cannot run: {result.missing} is not installed.")
    if not result.timed_out:
        forget_slowness(checkout, check)
    if not result.failure:
        return Checked(check, result, True, f"`{check.run}` passed.")
    excused = among(known.of(check), result)
    if not (new := [name for name in result.failing if name not in excused]):
        return Checked(check, result, True, f"`{check.run}` has {counted(len(excused), 'known failure')}.")
    detail = result.describe(check.run, new)
    if known.of(check) and not result.is_whole:
        detail += "\nIt did not run to its end or name every failure, so known failures don't excuse it."
    return Checked(check, result, False, detail)


def _record(results: list[Checked], file: Path) -> list[Checked]:
    """All or nothing, since a half-made record would replace a whole one."""
    if unfit := [one for one in results if one.passed is None or not one.result.is_whole]:
        why = "\nNothing was recorded: every check must run to its end, and name each failure."
        return [replace(one, detail=one.detail + why) if one in unfit else one for one in results]
    failing = {KnownFailures.key(one.check): sorted(one.result.failing) for one in results if one.result.failing}
    write_atomically(file, KnownFailures(failing=failing).model_dump_json(indent=2) + "\n")

    def recorded(one: Checked) -> Checked:
        count = counted(len(one.result.failing), "known failure")
        return replace(one, passed=True, detail=f"`{one.check.run}` has {count}, recorded in {file.name}.")

    return [recorded(one) if one.result.failing else one for one in results]
