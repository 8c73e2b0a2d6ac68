"""The base of a branch: where the branch left it, and the settings that it holds."""

import os
from dataclasses import dataclass
from pathlib import Path

from donegate.errors import DonegateError, InputError
from donegate.files import decode, parse_toml, read_toml, validate
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.session import project_of
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.starter import checks_of
from donegate.hooks.tree import Worktree
from donegate.judge.known import KnownFailures
from donegate.work.changes import parents

_DEEPEN = "This clone is shallow: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."


@dataclass(frozen=True)
class Base:
    merge_base: str
    project: str
    """Its path from the top of the repository."""
    settings: ProjectSettings
    recorded: KnownFailures
    note: str = ""
    """Where the settings are from, if not from the base."""

    @staticmethod
    def of(worktree: Worktree, ref: str, here: Path) -> "Base":
        tip, merge_base = _commits(worktree, ref)

        def text_of(project: str, name: str) -> tuple[str | None, str]:
            path = os.path.normpath(f"{project}/{name}")
            data = _asked(worktree, "cat-file", "blob", f"{tip}:{path}")
            return None if data is None else decode(data, f"{ref}:{path}"), f"{ref}:{path}"

        folder = os.path.relpath(here, worktree.top)
        for project in (folder, *parents(folder), "."):
            if (found := text_of(project, SETTINGS_FILE))[0] is not None:
                settings, note = validate(ProjectSettings, parse_toml(found[0], found[1]), found[1]), ""
                break
        else:
            project, settings, note = _own_settings(worktree.top, here, ref)
        recorded, source = text_of(project, BASELINE_FILE)
        return Base(merge_base, project, settings, KnownFailures.parse(recorded or "{}", source), note)


def _own_settings(top: str, here: Path, ref: str) -> tuple[str, ProjectSettings, str]:
    if found := project_of(str(here)):
        settings = read_toml(Path(found, SETTINGS_FILE), ProjectSettings)
        return os.path.relpath(found, top), settings, f"{ref} has no {SETTINGS_FILE}, so the checkout's was used."
    for folder in (Path(top), here):
        if checks := checks_of(folder):
            note = f"There is no {SETTINGS_FILE}, so the checks are those that `donegate hook install` would write."
            return os.path.relpath(folder, top), ProjectSettings(gate=tuple(checks)), note
    raise InputError(f'found no tests in {top}; write a {SETTINGS_FILE} with a line like: gate = ["make test"]')


def _commits(worktree: Worktree, ref: str) -> tuple[str, str]:
    """The one that `ref` names, and its merge base with HEAD."""
    is_shallow = (_asked(worktree, "rev-parse", "--is-shallow-repository") or b"").strip() == b"true"
    if not (tip := _asked(worktree, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")):
        remote = _asked(worktree, "rev-parse", "--verify", "--end-of-options", f"origin/{ref}^{{commit}}")
        fetch = f"If it is a branch, `git fetch origin {(name := ref.removeprefix('origin/'))}:{name}` brings it."
        advice = f"Did you mean origin/{ref}?" if remote else f"{_DEEPEN} {fetch}" if is_shallow else fetch
        raise InputError(f"--base: git knows no commit called {ref!r}. {advice}")
    if not (merge_base := _asked(worktree, "merge-base", tip.decode().strip(), "HEAD")):
        raise InputError(f"--base: {ref} and HEAD have no commit in common. {_DEEPEN if is_shallow else ''}".strip())
    return tip.decode().strip(), merge_base.decode().strip()


def _asked(worktree: Worktree, *arguments: str) -> bytes | None:
    try:
        return worktree.git(*arguments, own=False)
    except DonegateError:
        return None
