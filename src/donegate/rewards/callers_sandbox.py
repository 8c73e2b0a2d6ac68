"""Grade a patch in the caller's sandboxes. They stand in for a baseline, so the row's own verifier judges."""

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from typing import Any, cast

from donegate.errors import SetupError, UnusableWork
from donegate.rewards.remote import Remote, as_outage
from donegate.rewards.rows import place_of
from donegate.rewards.scripts import make_setup_script
from donegate.runs.patches import apply_in
from donegate.sandboxes.protocol import Access, Completed, Sandbox
from donegate.sandboxes.scratch import scratch_folder
from donegate.sandboxes.setups import SETUP_TIMEOUT
from donegate.swebench.repository import apply_patch
from donegate.tasks import rows
from donegate.text import printable, shorten
from donegate.verdict import Finding, Verdict
from donegate.work.changes import Changes
from donegate.work.folders import CACHE_NAMES, DEPENDENCY_NAMES

_COMMAND_TIMEOUT = 600

Opener = Callable[[dict[str, Any]], AbstractAsyncContextManager[Any]]


async def grade(row: dict[str, Any], patch: str, opener: Opener, workdir: str, timeout: float | None) -> Verdict:
    async with scratch_folder() as folder:
        task = rows.load(row, place_of(row), folder, timeout)
        verifier = rows.RowVerifier(row, task.check_timeout, sees_the_work=False)
        baseline = _Baseline(row, patch, opener, workdir, task.recipe.setup is not None, task.recipe.profile)
        try:
            if not patch.strip():
                raise UnusableWork("the patch is empty", "empty_patch")
            return replace(await verifier.verify(baseline, baseline.work, folder / "verify.log"), output="")
        except UnusableWork as error:
            return Verdict(0, printable(str(error)), (Finding.of(error),))


@dataclass(frozen=True)
class _Baseline:
    row: dict[str, Any]
    patch: str
    opener: Opener
    workdir: str
    needs_setup: bool
    profile: str
    work: Changes = field(default_factory=Changes)
    """Stands for the patch. The verifier may also ask for a copy without it."""
    key: str = field(default_factory=secrets.token_hex)
    """Nothing says that two of the caller's sandboxes hold the same, so no other baseline has this key."""

    @asynccontextmanager
    async def open(self, access: Access | None = None, changes: Changes | None = None) -> AsyncIterator[Sandbox]:
        stack = AsyncExitStack()
        with as_outage():
            env = await stack.enter_async_context(self.opener(self.row))
        try:
            remote = Remote(env)
            if self.needs_setup:
                code, output = await remote.run(make_setup_script(self.row, self.workdir), SETUP_TIMEOUT)
                if code != 0:
                    raise SetupError(f"setup failed with exit code {code}\n{shorten(output, 3000)}".strip())
            sandbox = cast(Sandbox, _Shell(remote, self.workdir, self.profile))
            if changes is self.work:
                # As on a clean copy of ours, git's files and the installed runner stay the baseline's.
                await apply_in(sandbox, apply_patch(self.patch, sparing=(*CACHE_NAMES, *DEPENDENCY_NAMES)))
            yield sandbox
        finally:
            with as_outage():
                await stack.aclose()


@dataclass(frozen=True)
class _Shell:
    """The part of a Sandbox that applying and verifying use."""

    remote: Remote
    workdir: str
    profile: str

    async def run(
        self, command: str, *, stdin: bytes = b"", timeout: float | None = None, log: Path | None = None
    ) -> Completed:
        feeding = f"printf %s {quote(stdin.decode())}"
        script = f"cd {quote(self.workdir)} || exit 2\n{self.profile}\n{feeding} | (\n{command}\n)\n"
        code, output = await self.remote.run(script, timeout or _COMMAND_TIMEOUT)
        if log:
            log.write_bytes(output.encode(errors="replace"))
        return Completed(code, output)
