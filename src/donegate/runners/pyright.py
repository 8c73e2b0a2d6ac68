"""Pyright and basedpyright. Their output is not read."""

from collections.abc import Mapping

from donegate.runners.base import Runner


class Pyright(Runner):
    name = "pyright"
    kind = "typecheck"
    commands = ("pyright", "basedpyright")
    config_files = r"pyrightconfig\.json"
    config_keys: Mapping[str, tuple[str, ...]] = {"pyproject.toml": ("tool.pyright", "tool.basedpyright")}


RUNNER = Pyright()
