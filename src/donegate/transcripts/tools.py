"""What agents' tools do, by name. One table serves all formats, since ATIF may hold any agent's calls."""

import re
import shlex
import sys

from donegate.trajectory.model import Call, Kind
from donegate.transcripts.node import Node

_TOOLS: dict[Kind, str] = {
    "read": "read read_file read_many_files notebookread view_image view readfile",
    "edit": "edit multiedit write notebookedit replace write_file edit_file apply_patch patch file_change"
    " str_replace_editor str_replace_based_edit_tool file_editor create delete strreplace applypatch editnotebook",
    "shell": "bash shell exec_command shell_command local_shell command_execution run_shell_command"
    " execute_bash bash_command terminal run powershell",
    "search": "grep glob ls list grep_search grep_files search_file_content list_directory list_dir rg"
    " semanticsearch semsearch",
}
_KINDS = {name: kind for kind, names in _TOOLS.items() for name in names.split()}
_VAGUE = ("view", "create", "delete")  # Without a path, these are not about files.
_PATHS = ("file_path", "filePath", "notebook_path", "target_notebook", "absolute_path", "path", "dir_path", "paths")
_FOLDERS = ("workdir", "dir_path", "directory", "working_directory", "workingDirectory")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", re.MULTILINE)
_WRAPPER = re.compile(r"(?:\S*/)?(?:ba|z|da)?sh -l?c ")


def describe(tool: str, arguments: Node, started: float | None = None) -> Call:
    call = Call(sys.intern(tool), _KINDS.get(tool.lower(), "other"), arguments.table, started=started)
    if call.kind == "shell":
        command = _first(arguments, "command", "cmd", "keystrokes")
        call.command = command.string or command_line(command.strings)
        call.cwd = _first(arguments, *_FOLDERS).string or None
    elif call.kind != "other":
        path = _first(arguments, *_PATHS).string
        patch = _first(arguments, "input", "patch", "patchText").string
        call.paths = [path] if path else arguments["paths"].strings or _PATCHED.findall(patch)
        if arguments["command"].string == "view":
            call.kind = "read"
        elif tool.lower() in _VAGUE and not call.paths:
            call.kind = "other"
    return call


def named(arguments: Node) -> Node:
    """A patch may be a call's whole input, as plain text."""
    return Node({"input": arguments.string}) if arguments.string else arguments


def command_line(words: list[str]) -> str:
    """What the model asked for, without the `bash -lc` that its program put around it."""
    return words[2] if len(words) == 3 and _WRAPPER.fullmatch(f"{words[0]} {words[1]} ") else shlex.join(words)


def unwrapped(command: str) -> str:
    try:
        words = shlex.split(command) if _WRAPPER.match(command) else []
    except ValueError:
        return command
    return words[2] if len(words) == 3 else command


def _first(arguments: Node, *keys: str) -> Node:
    return next((arguments[key] for key in keys if key in arguments), Node())
