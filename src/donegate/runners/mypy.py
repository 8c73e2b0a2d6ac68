"""mypy."""

from collections.abc import Mapping

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, tally


class Mypy(Runner):
    name = "mypy"
    kind = "typecheck"
    commands = ("mypy",)
    config_files = r"\.?mypy\.ini"
    config_keys: Mapping[str, tuple[str, ...]] = {"pyproject.toml": ("tool.mypy",), "setup.cfg": ("mypy*",)}
    closings = (Closing(r"Success: no issues found in .*|Found \d+ errors? in \d+ files? \(.*", tally("", "error")),)
    early = r".*errors prevented further checking"
    failing = r"(\S+\.pyi?)(?::\d+)+: error: (.*)"


RUNNER = Mypy()
