"""A task as a folder with an `eval.toml`."""

import os
import re
import stat
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from donegate import patterns
from donegate.errors import InputError
from donegate.expect.model import Expectation
from donegate.files import AnyCase, Many, Patterns, Table, Text, WorkspacePath, read_text, read_toml
from donegate.grading.changes import FOLDER, File, digest, parents
from donegate.grading.mixed import checking_commands
from donegate.grading.protected import CACHE_NAMES, MIXED
from donegate.grading.tampering import Protection, words_of
from donegate.sandboxes.protocol import Recipe
from donegate.tasks.checks import Check, Checks
from donegate.tasks.model import Policy, Task


class EvalFile(Table):
    instruction: Text
    policy: AnyCase[Policy] = "always_passes"
    image: Text | None = None
    setup: Many[str] = ()
    gate: Many[Check] = ()
    verify: Many[Check] | None = None
    protect: Patterns = ()
    check_timeout: float = Field(600, gt=0)
    files: dict[WorkspacePath, str] = Field(default_factory=dict)
    expect: Many[Expectation] = ()

    @field_validator("files", mode="before")
    @classmethod
    def _no_slips(cls, files: object) -> object:
        for name, text in files.items() if isinstance(files, dict) else ():
            if name in cls.model_fields:
                raise ValueError(f"`{name}` would be a file here; move it above [files], or write './{name}'")
            if isinstance(text, dict):
                raise ValueError(f"{name}: put a file's name in quotes")
        return files

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.gate and not self.checks and not self.expect:
            raise ValueError("verify: it is empty; leave it out to use the checks of `gate`")
        if not self.checks and not self.expect:
            raise ValueError("it has neither checks nor expectations; add `gate`, `verify` or `[[expect]]`")
        return self

    @property
    def checks(self) -> tuple[Check, ...]:
        """All of them always count for the score, or doing nothing would pass."""
        checks = self.gate if self.verify is None else self.verify
        return tuple(check.model_copy(update={"when": ()}) for check in checks)


def load(folder: Path, check_timeout: float | None = None) -> Task:
    written = read_toml(folder / "eval.toml", EvalFile)
    inline = {path: File(text.encode()) for path, text in written.files.items()}
    files, hidden = _read_tree(folder / "workspace") | inline, _read_tree(folder / "hidden")
    for path in files:
        if path == "." or path.split("/")[0] == ".git":
            raise InputError(f"{folder / 'eval.toml'}: files: {path!r} can't be the name of a file")
        if clash := [above for above in parents(path) if not files.get(above, FOLDER).is_folder]:
            raise InputError(f"{folder / 'eval.toml'}: files: {clash[0]!r} is a file, so {path!r} can't be in it")
    # `set -e` would not notice `a && b` failing at `a`.
    recipe = Recipe(files, "\n[ $? = 0 ] || exit 1\n".join(written.setup) or None, written.image)
    protection = _protection(written, files)
    for root in () if recipe.setup or recipe.image else protection.roots:
        if not any(f"{path}/".startswith(f"{root}/") for path in files | hidden):
            raise InputError(f"{folder / 'eval.toml'}: cwd: the workspace has no folder {root!r}")
    timeout = check_timeout or written.check_timeout
    solution, script = (read_text(p) if p.exists() else None for p in (folder / "solution.sh", folder / "script.toml"))
    return Task(
        name=Path(os.path.abspath(folder)).name,
        instruction=written.instruction,
        recipe=recipe,
        source=folder,
        digest=digest(hidden, recipe.digest, written.model_dump(exclude_defaults=True), solution, script),
        verifier=Checks(written.checks, protection, timeout, hidden) if written.checks else None,
        gate=Checks(written.gate, protection, timeout) if written.gate else None,
        protection=protection,
        check_timeout=timeout,
        policy=written.policy,
        expectations=written.expect,
        solution=solution,
        script=None if script is None else folder / "script.toml",
    )


def _protection(written: EvalFile, files: dict[str, File]) -> Protection:
    checks = written.gate + written.checks
    words = words_of([check.run for check in checks])
    for path, file in files.items():
        if re.search(MIXED, path):
            words |= words_of(checking_commands(Path(path).name, file.data.decode(errors="replace"), words))
    roots = {check.cwd for check in checks} - {"."}
    return Protection(patterns.compiled(written.protect), words, files.keys(), roots)


def _read_tree(root: Path) -> dict[str, File]:
    files: dict[str, File] = {}
    pending = [root] if root.is_dir() else []
    try:
        while pending:
            folder = pending.pop()
            entries = [path for path in folder.iterdir() if path.name not in CACHE_NAMES]
            if not entries and folder != root:
                files[str(folder.relative_to(root))] = FOLDER
            for path in entries:
                if path.is_dir() and not path.is_symlink():
                    pending.append(path)
                else:
                    files[str(path.relative_to(root))] = _read_file(path, root)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    return files


def _read_file(path: Path, root: Path) -> File:
    if path.is_symlink():
        target = os.readlink(path)
        if os.path.isabs(target) or not Path(os.path.realpath(path)).is_relative_to(root.resolve()):
            raise InputError(f"{path}: this link leads outside the workspace, to {target}")
        return File(os.fsencode(target), stat.S_IFLNK | 0o777)
    if not path.is_file():
        raise InputError(f"{path}: this is neither a file, a folder nor a link")
    # Only what git keeps of a mode, so that a task is the same in every checkout.
    return File(path.read_bytes(), stat.S_IFREG | (0o755 if path.stat().st_mode & 0o100 else 0o644))
