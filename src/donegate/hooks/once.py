"""Run a project's checks once, as they are, with no other tree to hold them against."""

from dataclasses import replace
from pathlib import Path

from donegate.errors import CheckError
from donegate.files import read_text, write_atomically
from donegate.hooks import BASELINE_FILE
from donegate.hooks.session import memory_of
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.tree import top_of, without_git_variables, worktrees_beside
from donegate.judge.branch import Checked
from donegate.judge.check import Check
from donegate.judge.checkout import Checkout, Tree
from donegate.judge.in_checkout import forget_slowness
from donegate.judge.known import KnownFailures, among
from donegate.judge.results import Result
from donegate.text import counted


def known_failures(project: Path) -> KnownFailures:
    file = project / BASELINE_FILE
    return KnownFailures.parse(read_text(file), str(file)) if file.exists() else KnownFailures()


def run_once(project: Path, settings: ProjectSettings, check: Check, known: KnownFailures) -> tuple[Checked, Result]:
    """Any failure counts, unless it is known."""
    top = top_of(str(project)) or str(project)
    store, main = Path(memory_of(top).store_of(top)), Path(worktrees_beside(top)[0])
    env = without_git_variables()
    checkout = Checkout(Path(top), project, env, settings.check_timeout, store, main=main, gate=settings.gate)
    try:
        result = checkout.run(check, Tree("as it is"))
    except CheckError as error:
        return Checked(check, None, f"`{check.run}` cannot run: {error}."), Result()
    if not result.timed_out:
        forget_slowness(checkout, check)
    return _checked(check, result, known), result


def _checked(check: Check, result: Result, known: KnownFailures) -> Checked:
    if result.missing:
        return Checked(check, None, f"`{check.run}` cannot run: {result.missing} is not installed.")
    if not result.failure:
        return Checked(check, True, f"`{check.run}` passed.")
    excused = among(known.of(check), result)
    if not (new := [name for name in result.failing if name not in excused]):
        return Checked(check, True, f"`{check.run}` has {counted(len(excused), 'known failure')}.")
    detail = result.describe(check.run, new)
    if known.of(check) and not result.is_whole:
        detail += "\nIt did not run to its end or name every failure, so known failures don't excuse it."
    return Checked(check, False, detail, result.output)


def record_failures(project: Path, settings: ProjectSettings) -> list[Checked]:
    """All or nothing, since a half-made record would replace a whole one."""
    runs = [run_once(project, settings, check, KnownFailures()) for check in settings.gate]
    if unfit := [one for one, result in runs if one.passed is None or not result.is_whole]:
        why = "\nNothing was recorded: every check must run to its end, and name each failure."
        return [replace(one, detail=one.detail + why) if one in unfit else one for one, _ in runs]
    failing = {KnownFailures.key(one.check): sorted(result.failing) for one, result in runs if result.failing}
    write_atomically(project / BASELINE_FILE, KnownFailures(failing=failing).model_dump_json(indent=2) + "\n")

    counts = [(one.check, counted(len(result.failing), "known failure")) for one, result in runs]
    return [Checked(check, True, f"`{check.run}` has {count}, recorded in {BASELINE_FILE}.") for check, count in counts]
