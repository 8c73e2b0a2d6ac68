"""One trial's desktop and files, as set-up steps and getters see them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from donegate.desktops.benchmark.session import Session
from donegate.desktops.exit_codes import NOT_STARTED, no_answer
from donegate.desktops.protocol import Desktop
from donegate.errors import DesktopError
from donegate.files import inside_workspace
from donegate.sandboxes.protocol import Completed


def file_name(name: str) -> str:
    """A name that stays inside whichever folder it is put in, on any host."""
    try:
        if (relative := inside_workspace(name.replace("\\", "/"))) != "." and name[1:2] != ":":
            return relative
    except ValueError:
        pass
    raise ValueError(f"{name!r} is not a file in the trial's folder; give a relative path without '..'")


def _command(command: object) -> object:
    parts = command if isinstance(command, list) else [command]
    if not command or not all(isinstance(part, str) for part in parts):
        raise ValueError("give a command, as a string or a list of strings")
    return command


FileName = Annotated[str, AfterValidator(file_name)]
Command = Annotated[str | list[str], BeforeValidator(_command)]


class Spec(BaseModel):
    """An object in a task file. The benchmarks own the format, so a key that is new to us is no error."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)

    @property
    def extra(self) -> dict[str, Any]:
        return self.model_extra or {}


@dataclass(frozen=True)
class Scene:
    desktop: Desktop
    folder: Path
    """On the host, and for this trial alone."""
    files: Path
    """In the folder, for the files that the task names. The benchmarks call it their cache."""
    client_password: str = field(repr=False)
    session: Session | None

    @property
    def benchmark(self) -> Session:
        assert self.session, "a task is loaded only with all that it needs"
        return self.session

    def file(self, name: str) -> Path:
        path = self.files / file_name(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    async def run(self, command: str | list[str], *, shell: bool = False, may_be_killed: bool = False) -> Completed:
        """A failure is an answer, but the silence of a command that never ran or never ended is not."""
        try:
            done = await self.desktop.run(await self.filled(command), shell=shell)
        except OSError as error:
            raise DesktopError(f"{str(command)[:100]} could not be started: {error}") from None
        if done.timed_out:
            raise DesktopError(f"{str(command)[:100]} ran out of time")
        if (why := no_answer(done.exit_code)) and (done.exit_code in NOT_STARTED or not may_be_killed):
            raise DesktopError(f"{str(command)[:100]} {why}")
        return done

    async def filled(self, command: str | list[str]) -> str | list[str]:
        """The command with OSWorld's placeholders filled in."""
        values: dict[str, object] = {}
        if "{SCREEN_" in str(command):
            for side, size in zip(("WIDTH", "HEIGHT"), (await self.desktop.observe()).viewport, strict=True):
                values |= {f"SCREEN_{side}": size, f"SCREEN_{side}_HALF": size // 2}
        values["CLIENT_PASSWORD"] = self.client_password

        def fill(text: str) -> str:
            for name, value in values.items():
                text = text.replace(f"{{{name}}}", str(value))
            return text

        return fill(command) if isinstance(command, str) else [fill(part) for part in command]
