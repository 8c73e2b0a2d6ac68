"""Flake8. Its output is not read, since it closes with nothing."""

from collections.abc import Mapping

from donegate.runners.base import Runner


class Flake8(Runner):
    name = "flake8"
    kind = "lint"
    commands = ("flake8",)
    config_files = r"\.flake8"
    config_keys: Mapping[str, tuple[str, ...]] = {"setup.cfg": ("flake8*",), "tox.ini": ("flake8*",)}


RUNNER = Flake8()
