"""Whether a Python or JavaScript program, given on the command line or in a heredoc, writes files."""

import re

from donegate.trajectory.model import Action
from donegate.trajectory.shell.words import operands, option

_TARGET = r"""(?P<target>['"][^'"\n]{1,300}['"]|\w{1,80})?"""
_WRITES = [
    re.compile(pattern)
    for pattern in (
        rf"""\bopen\({_TARGET}[^\n;]{{0,200}}?(?:, ?|mode=|(?<=\.open\())['"](?:[wax][bt+]{{0,2}}|rb?\+b?)['"]""",
        rf"(?:\bPath\(|\b){_TARGET}\)?\.(?:write_text|write_bytes|unlink)\(",
        rf"\b(?:(?:write|append)File(?:Sync)?|(?:rm|unlink)Sync|os\.remove|shutil\.rmtree)\( ?{_TARGET}",
        r"\b(?:shutil\.(?:copy\w{0,4}|move)|os\.(?:rename|replace)|(?:rename|copyFile)Sync)\((?P<target>)",
    )
]
_NAMED_PATH = re.compile(r"""\b(\w{1,80}) ?= ?(?:(?:pathlib\.)?Path\()?['"]([^'"\n]{1,300})['"]\)? *(?:[;\n]|$)""")


def inline_effect(name: str, arguments: list[str], stdin: str) -> Action | None:
    """None if no write is seen, which does not mean that there is none."""
    if name not in ("python", "node"):
        return None
    code = option(arguments, "-c", "-e", "--eval") or (stdin if "-" in arguments or not operands(arguments) else "")
    targets = {match["target"] or "": None for pattern in _WRITES for match in pattern.finditer(code)}
    if not targets:
        return None
    named: dict[str, list[str]] = {}
    for variable, path in _NAMED_PATH.findall(code):
        named.setdefault(variable, []).append(path)
    paths = [[target[1:-1]] if target[:1] in ("'", '"') else named.get(target, []) for target in targets]
    return Action("edit", [path for some in paths for path in some] if all(paths) else [])
