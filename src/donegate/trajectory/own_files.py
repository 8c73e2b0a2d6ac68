"""The files that an agent made itself. Removing them again is tidying up, as a rule, and no edit."""

import re
from posixpath import basename, normpath

from donegate.trajectory.aside import is_aside
from donegate.trajectory.model import Action, Call
from donegate.trajectory.shell.words import option, program

_WRITE_WHOLE_FILES = {"write", "write_file", "create", "cat", "echo", "printf", "cp"}
_NOTHING_NEEDS = re.compile(r"(?<![a-z])(test|te?mp|probe|repro|scratch)(?![a-z])")
_HIDDEN = r"\.(?!(github|ci|husky|config|cargo|mvn|storybook|vitepress)\b)[\w-]+"
_A_TOOLS_STATE = re.compile(rf"{_HIDDEN}/(.*/)?[^./]+")
_FILLED_BY_A_TOOL = re.compile(
    rf"(?!(.*/)?src/)(.*/)?({_HIDDEN}|dist|build|out|target|coverage|node_modules|test-results|playwright-report)(/\*)?"
    r"|.*\.egg-info"
)


class OwnFiles:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._written: set[str] = set()
        self._built: set[str] = set()

    def note(self, call: Call, action: Action) -> bool:
        """Takes in what an action shows, and says whether it made nothing but new files."""
        if "build" in action.checks and (product := option(action.words, "-o", "--outfile")):
            self._built.add(f"/{normpath(product)}")
        is_whole = (program(action.words) or call.tool.lower()) in _WRITE_WHOLE_FILES and ">>" not in (
            call.command or ""
        )
        is_new = action.kind == "edit" and is_whole and bool(action.paths) and self._seen.isdisjoint(action.paths)
        self._seen.update(action.paths)
        self._written.update(action.paths if is_new else ())
        return is_new

    def are_tidied_by(self, action: Action) -> bool:
        """It removes only what the source can't depend on, such as a build's product or a test made for one run."""
        with_folders = any(re.fullmatch(r"(?i)-f?r\w*|--recursive", word) for word in action.words)
        paths = removed_by(action)
        return bool(paths) and all(self._is_spare(path, with_folders) for path in paths)

    def _is_spare(self, path: str, may_be_a_folder: bool) -> bool:
        was_for_a_try = path in self._written and _NOTHING_NEEDS.search(basename(path))
        made = _FILLED_BY_A_TOOL.fullmatch(path) if may_be_a_folder else f"/{path}".endswith(tuple(self._built))
        return bool(was_for_a_try or made or _A_TOOLS_STATE.fullmatch(path))


def removed_by(action: Action) -> set[str]:
    """Without documents and scratch files. A run knows its real changes, and so has no use for this."""
    removes = action.kind == "edit" and action.aside is None and program(action.words) == "rm"
    return {path for path in action.paths if not is_aside(path)} if removes else set()
