"""The reward class of uni-agent, which grades the work where it lies: in the caller's sandbox."""

import asyncio
import os
import re
import time
from shlex import quote
from typing import Any

from donegate.errors import InputError, Outage, SandboxError
from donegate.rewards.remote import Remote
from donegate.rewards.scripts import make_base_commit_script
from donegate.swebench.report import Report, parse_eval_output
from donegate.swebench.repository import apply_patch, makes_the_bug
from donegate.swebench.rows import Metadata, Row, as_mapping
from donegate.swebench.script import GRACE, make_eval_script
from donegate.text import shorten


class SWEBenchRewardSpec:
    def __init__(
        self,
        *,
        run_id: str,
        metadata: Metadata,
        env: Any,
        eval_timeout: float = 300,
        workdir: str | os.PathLike[str] = "/testbed",
    ) -> None:
        self.run_id, self.metadata, self.env = run_id, as_mapping(metadata), env
        self.eval_timeout, self.workdir = eval_timeout, workdir
        Row.from_metadata(self.metadata)  # a bad row should show before the agent has worked on it

    async def apply_gold_patch(self) -> None:
        """Raises a DonegateError unless the row's own fix is then in place."""
        if not (patch := Row.from_metadata(self.metadata).patch).strip():
            raise InputError("patch: the row has no reference fix")
        applying = apply_patch(patch, reverse=makes_the_bug(self.metadata))
        code, output = await Remote(self.env).run(f"cd {quote(os.fspath(self.workdir))} || exit\n{applying}", GRACE)
        if code != 0:
            raise SandboxError(f"the row's patch does not apply in {self.workdir}\n{shorten(output.strip(), 2000)}")

    async def compute_reward(self, **kwargs: object) -> tuple[bool, dict[str, Any]]:
        """After an outage `eval_completed` is False, and the report has no score but says why."""
        started = time.monotonic()
        report = await self._report(Remote(self.env))
        return report["resolved"], {
            "eval_completed": report["score"] is not None,
            "eval_execution_time": time.monotonic() - started,
            "eval_report": report,
            "resolved": report["resolved"],
        }

    async def _report(self, remote: Remote) -> Report:
        try:
            row = {**self.metadata, "base_commit": await self._base_commit(remote)}
            script = make_eval_script(row, self.workdir, timeout=self.eval_timeout)
            code, output = await remote.run(script, self.eval_timeout + GRACE)
        except Outage as outage:
            return parse_eval_output(self.metadata, None)[1] | {"reason": str(outage)}
        _, report = await asyncio.to_thread(parse_eval_output, self.metadata, output)
        if report["score"] is None and code > 128:
            return report | {"score": 0.0, "reason": "the tests killed the script that ran them"}
        return report

    async def _base_commit(self, remote: Remote) -> str:
        """The row's own lacks the image's set-up commit, and HEAD moves when the agent commits."""
        code, output = await remote.run(make_base_commit_script(self.workdir), GRACE)
        recorded = re.search(r"\b[0-9a-f]{40,64}\b", output)
        return recorded[0] if recorded and code == 0 else Row.from_metadata(self.metadata).base_commit
