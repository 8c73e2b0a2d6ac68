"""Run bash in a sandbox of the caller's, through whichever of the known interfaces it has."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from donegate.errors import InputError, SandboxError
from donegate.text import shorten

_METHODS = ("exec_shell", "communicate", "exec")


@dataclass(frozen=True)
class Remote:
    env: Any

    def __post_init__(self) -> None:
        if not hasattr(self.env, "write_file") or not any(hasattr(self.env, name) for name in _METHODS):
            raise InputError(
                f"a sandbox needs write_file and one of {', '.join(_METHODS)}; {type(self.env).__name__} lacks them"
            )

    async def run(self, script: str, timeout: float) -> tuple[int, str]:
        """The script's exit code and output. Raises SandboxError unless the script is known to have ended."""
        name = f"donegate-{secrets.token_hex(8)}"
        with as_outage():
            await self.env.write_file(f"/tmp/{name}", script)
            # Not every interface gives an exit code, and none says whether it gave all of the output.
            code, output = await self._send(
                f"[ -s /tmp/{name} ] && {{ bash /tmp/{name} </dev/null 2>&1; echo {name}=$?.; rm -f /tmp/{name}; }}",
                timeout,
            )
            if end := re.search(rf"{name}=(\d+)\.", output):
                return int(end[1]), output[: end.start()]
            # A shell that was killed, in a sandbox that lives on, was killed by what it ran.
            if code > 128 and name in (await self._send(f"echo {name}; rm -f /tmp/{name}", 60))[1]:
                return code, output
        raise SandboxError(f"the sandbox's answer breaks off before the script's end\n{shorten(output, 500)}".strip())

    async def _send(self, command: str, timeout: float) -> tuple[int, str]:
        if hasattr(self.env, "exec_shell"):
            done = await self.env.exec_shell(command, timeout=timeout)
            return done.exit_code, done.stdout
        if hasattr(self.env, "communicate"):
            return 0, await self.env.communicate(command, timeout=timeout, check="ignore")
        code, output, _ = await self.env.exec(command, timeout=int(timeout), check=False)
        return code, output


@contextmanager
def as_outage() -> Iterator[None]:
    """For calls into the caller's sandbox library, whose errors can be of any kind."""
    try:
        yield
    except Exception as error:
        raise SandboxError(f"the sandbox failed: {type(error).__name__}: {error}") from error
