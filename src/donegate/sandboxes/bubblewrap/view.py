"""What a sandbox sees of the host, as options for bwrap."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from donegate.sandboxes.bubblewrap.program import system_programs
from donegate.sandboxes.cache import cache_folder
from donegate.sandboxes.host import Programs
from donegate.sandboxes.protocol import Access
from donegate.sandboxes.scratch import folder_kept_by

# Not all of /etc, which holds secrets too.
_SYSTEM_SETTINGS = (
    "alternatives ld.so.* localtime hosts nsswitch.conf resolv.conf protocols services os-release mime.types"
    " ssl/certs ssl/openssl.cnf pki/tls/certs pki/ca-trust ca-certificates crypto-policies fonts"
    " java* maven/m2.conf maven/logging php python3* perl"
)
_ACCOUNTS = {"passwd": "agent:x:1000:1000::/home/agent:/bin/bash\n", "group": "agent:x:1000:\n"}


class View:
    def __init__(self, hidden: Iterable[Path]) -> None:
        self._hidden = {path.resolve() for path in (*hidden, cache_folder())}

    @cached_property
    def programs(self) -> Programs:
        return Programs.find()

    def of_programs(self, access: Access) -> list[str]:
        """The host's programs with their settings, and the folders of `access`."""
        if not (access.network or access.folders):
            return [*self._installed, "--ro-bind", str(self._etc), "/etc"]
        # One by one: name servers change, and a folder may need a place in /etc.
        settings = [(path, path) for path in _settings()] + [(self._etc / name, f"/etc/{name}") for name in _ACCOUNTS]
        binds = (word for source, place in settings for word in ("--ro-bind-try", str(source), str(place)))
        return [*self._installed, *binds, *self.of(access.folders)]

    def of(self, paths: Iterable[Path]) -> Iterator[str]:
        for path in paths:
            yield from self.showing(path, path)

    def showing(self, path: Path, place: Path) -> Iterator[str]:
        real = path.resolve()
        if self._hidden.isdisjoint([real, *real.parents]):
            yield from ("--ro-bind", str(real), str(place), *self._masks(real, place))

    def _masks(self, real: Path, shown: Path) -> Iterator[str]:
        for secret in self._hidden:
            if secret.is_relative_to(real) and secret.exists() and self._hidden.isdisjoint(secret.parents):
                place = str(shown / secret.relative_to(real))
                yield from (
                    ("--tmpfs", place, "--remount-ro", place) if secret.is_dir() else ("--ro-bind", os.devnull, place)
                )

    @cached_property
    def _installed(self) -> list[str]:
        return [*system_programs(), *self._masks(Path("/usr").resolve(), Path("/usr")), *self.of(self.programs.folders)]

    @cached_property
    def _etc(self) -> Path:
        """A copy of the settings, since each bind costs every sandbox 0.4 ms."""
        copy = folder_kept_by(self) / "etc"
        for path in _settings():
            place = copy / path.relative_to("/etc")
            place.parent.mkdir(parents=True, exist_ok=True)
            with suppress(shutil.Error, PermissionError, FileNotFoundError):  # what can't be read would be no use
                shutil.copytree(path, place, symlinks=True) if path.is_dir() else shutil.copy2(path, place)
        for name, text in _ACCOUNTS.items():
            (copy / name).write_text(text)
        return copy


def _settings() -> list[Path]:
    return [path for pattern in _SYSTEM_SETTINGS.split() for path in Path("/etc").glob(pattern)]
