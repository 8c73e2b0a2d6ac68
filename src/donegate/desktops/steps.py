"""The steps of a task's `config` and `postconfig`."""

import base64
import json
from dataclasses import dataclass
from typing import Any, ClassVar

import anyio
from pydantic import Field

from donegate.desktops.scene import Command, FileName, Scene, Spec
from donegate.desktops.web import Url, downloaded
from donegate.errors import DesktopError, SetupError
from donegate.files import Text

TRIES, PAUSE = 400, 0.3
"""How long `until` waits. The benchmarks wait for ever."""
_CHUNK = 18_000
"""Bytes that fit on a Windows command line as base 64."""

# For desktops that can only run commands. Values travel as arguments, so none is run as code.
_PATH = "import base64, os, pathlib, sys; p = pathlib.Path(os.path.expandvars(sys.argv[1])).expanduser(); "
_MAKE_FOLDER = _PATH + "p.mkdir(parents=True, exist_ok=True)"
_WRITE = _PATH + (
    "p.parent.mkdir(parents=True, exist_ok=True); "
    "f = p.open(sys.argv[2]); f.write(base64.b64decode(sys.argv[3])); f.close()"
)
_LAUNCH = (
    "import json, subprocess as s, sys; command, shell = json.loads(sys.argv[1]); "
    "s.Popen(command, shell=shell, stdin=s.DEVNULL, stdout=s.DEVNULL, stderr=s.DEVNULL, start_new_session=True)"
)


class Step(Spec):
    """Unless it says otherwise, a step hands its parameters to the guest's /setup/<endpoint>."""

    endpoint: ClassVar[str]

    @property
    def unsupported(self) -> list[str]:
        """Parameters that we would have to ignore, which could change a verdict."""
        return list(self.extra)

    def may_miss(self, after_agent: bool) -> bool:
        """What it is aimed at may be absent, with nothing broken."""
        return False

    async def take(self, scene: Scene, after_agent: bool) -> None:
        await self._send(scene, self.model_dump(), after_agent)

    async def _send(self, scene: Scene, parameters: dict[str, Any], after_agent: bool) -> None:
        if self.may_miss(after_agent) and (post := getattr(scene.desktop, "post", None)):
            reply = await post(f"/setup/{self.endpoint}", parameters)
            if reply.status_code not in (200, 404):
                raise DesktopError(f"/setup/{self.endpoint} answered HTTP {reply.status_code}")
        elif setup := getattr(scene.desktop, "setup", None):
            await setup(self.endpoint, parameters)
        else:
            await self._by_command(scene, parameters)

    async def _by_command(self, scene: Scene, parameters: dict[str, Any]) -> None:
        raise SetupError("this desktop has no `setup` method, which the step needs")


class Sleep(Step):
    seconds: float = Field(ge=0)

    async def take(self, scene: Scene, after_agent: bool) -> None:
        await anyio.sleep(self.seconds)


class _Until(Spec):
    returncode: int | None = None
    stdout: str | None = None


class Execute(Step):
    command: Command
    shell: bool = False
    stdout: FileName | None = None
    until: _Until | None = None

    @property
    def unsupported(self) -> list[str]:
        return [*self.extra, *(f"until.{key}" for key in (self.until.extra if self.until else ()))]

    async def take(self, scene: Scene, after_agent: bool) -> None:
        code, text = (self.until.returncode, self.until.stdout) if self.until else (None, None)
        for _ in range(TRIES):
            # `pkill -f` ends its own shell too, which matters only if a getter is to read the output.
            done = await scene.run(self.command, shell=self.shell, may_be_killed=not self.stdout)
            if self.stdout:
                scene.file(self.stdout).write_bytes(done.output.encode(errors="replace"))
            if (code, text) == (None, None) or done.exit_code == code or (text is not None and text in done.output):
                return
            await anyio.sleep(PAUSE)
        raise SetupError(f"`until` was not met in {TRIES} tries")


class Launch(Step):
    endpoint = "launch"
    command: Command
    shell: bool = False

    async def take(self, scene: Scene, after_agent: bool) -> None:
        command = self.command
        if isinstance(command, str) and not self.shell and " " in command:
            command = command.split()
        await self._send(scene, {"command": await scene.filled(command), "shell": self.shell}, after_agent)

    async def _by_command(self, scene: Scene, parameters: dict[str, Any]) -> None:
        await _python(scene, _LAUNCH, json.dumps([parameters["command"], self.shell]))


class _File(Spec):
    url: Url
    path: Text


class Download(Step):
    files: list[_File]

    async def take(self, scene: Scene, after_agent: bool) -> None:
        for file in self.files:
            await _write(scene, file.path, (await downloaded(file.url)).read_bytes())


class Open(Step):
    endpoint = "open_file"
    path: Text

    def may_miss(self, after_agent: bool) -> bool:
        return after_agent  # It may be the very file that the agent was to make.


class ActivateWindow(Step):
    endpoint = "activate_window"
    window_name: Text
    strict: bool = False
    by_class: bool = False

    def may_miss(self, after_agent: bool) -> bool:
        return True  # Not up yet, or closed by the agent. Only Windows guests even say so.


class CloseWindow(ActivateWindow):
    endpoint = "close_window"


class CreateFolder(Step):
    endpoint = "create_folder"
    path: Text

    async def _by_command(self, scene: Scene, parameters: dict[str, Any]) -> None:
        await _python(scene, _MAKE_FOLDER, self.path)


class CreateFile(Step):
    endpoint = "create_file"
    path: Text
    content: str = ""

    async def _by_command(self, scene: Scene, parameters: dict[str, Any]) -> None:
        await _write(scene, self.path, self.content.encode())


class Recycle(Step):
    endpoint = "recycle"
    path: Text


class ChangeWallpaper(Step):
    endpoint = "change_wallpaper"
    path: Text


class CloseAll(Step):
    endpoint = "close_all"


STEPS: dict[str, type[Step]] = {
    "activate_window": ActivateWindow,
    "change_wallpaper": ChangeWallpaper,
    "close_all": CloseAll,
    "close_window": CloseWindow,
    "command": Execute,
    "create_file": CreateFile,
    "create_folder": CreateFolder,
    "download": Download,
    "execute": Execute,
    "launch": Launch,
    "open": Open,
    "recycle": Recycle,
    "recycle_file": Recycle,
    "sleep": Sleep,
}


@dataclass(frozen=True)
class TaskStep:
    """As a task has it. The benchmark's own code takes one that we lack."""

    type: str
    parameters: dict[str, Any]
    ours: Step | None

    @property
    def lack(self) -> str | None:
        if not self.ours:
            return self.type
        return f"{self.type} with {' and '.join(self.ours.unsupported)}" if self.ours.unsupported else None

    async def take(self, scene: Scene, after_agent: bool) -> None:
        if self.ours and not self.lack:
            await self.ours.take(scene, after_agent)
            return
        filled = {"command": await scene.filled(self.ours.command)} if isinstance(self.ours, Execute) else {}
        await scene.benchmark.step(self.type, self.parameters | filled)


async def _write(scene: Scene, path: str, data: bytes) -> None:
    if write := getattr(scene.desktop, "write", None):
        await write(path, data)
        return
    for start in range(0, len(data) or 1, _CHUNK):
        chunk = base64.b64encode(data[start : start + _CHUNK]).decode()
        await _python(scene, _WRITE, path, "ab" if start else "wb", chunk)


async def _python(scene: Scene, program: str, *arguments: str) -> None:
    if (code := (await scene.desktop.run(["python", "-c", program, *arguments])).exit_code) != 0:
        raise SetupError(f"python on the desktop ended with exit code {code}")
