"""SWE-agent's `.traj` file. Its tools are typed like shell commands, and no exit code is recorded."""

import re
import shlex

from donegate.trajectory.model import Call, Kind, Step, Usage
from donegate.transcripts.node import Node
from donegate.transcripts.reader import Reader

_TOOLS: dict[str, Kind] = {
    **dict.fromkeys(("open", "goto", "scroll_up", "scroll_down"), "read"),
    **dict.fromkeys(("create", "edit", "insert", "append", "str_replace_editor"), "edit"),
    **dict.fromkeys(("find_file", "search_dir", "search_file"), "search"),
}
_REFUSED = re.compile(
    r"\s*(?:Your proposed edit has introduced|No file open|No replacement was performed|Invalid `|Error: "
    r"|Your edit was not applied|File already exists|File \S+ not found|No edit history|Parameter `\w+` is required"
    r"|The (?:path|parent directory) .{1,300}? (?:does not exist|is not an absolute path|is a directory)"
    r"|Unrecognized command|usage: str_replace_editor|Your search and replace strings|Search text must not be empty"
    r"|Your bash command contained syntax errors)"
)


class SweAgent(Reader):
    agent = "swe-agent"
    cwd: str | None = None
    total = Usage()
    status = ""

    @staticmethod
    def recognises(record: Node) -> bool:
        turn = record["trajectory"]
        return ("action" in turn and "observation" in turn) or "tokens_sent" in record["info"]["model_stats"]

    def take(self, record: Node) -> None:
        found, history = self.trajectory, record["history"]
        if "action" in record["trajectory"]:
            self._turn(record["trajectory"])
        elif history["role"].string == "user" and not history["is_demo"]:
            if not found.steps or found.steps[0].source != "user":  # The later ones are results.
                found.steps.insert(0, Step("user", history["content"].text))
        elif info := record["info"]:
            stats = info["model_stats"]
            cost = stats["instance_cost"].number or None
            self.total = Usage(stats["tokens_sent"].count, stats["tokens_received"].count, 0, cost)
            self.status = info["exit_status"].string
            found.version = info["swe_agent_version"].string or found.version
        elif "replay_config" in record:
            found.model = record["replay_config"].decoded["agent"]["model"]["name"].string or None

    def close(self) -> None:
        self.reach(self.total)
        if "exit_api" in self.status:
            self.fail(f"the model's API failed ({self.status})")

    def _turn(self, turn: Node) -> None:
        action, output, state = turn["action"].string.strip(), turn["observation"].string, turn["state"].decoded
        folder = state["working_dir"].string or None
        self.trajectory.workdir = self.trajectory.workdir or folder
        self.step(new=True).message = turn["thought"].string.strip()
        if action and action != "submit":
            call = _call(action, state["open_file"].string)
            # Older versions give the state before the action, as a string; newer ones the state after it.
            call.cwd = folder if turn["state"].string else self.cwd
            self.begin("", call)
            refusal = _REFUSED.match(output)
            self.finish("", output, failed=bool(refusal and (call.kind != "shell" or "bash" in refusal[0])))
        self.cwd = folder


def _call(action: str, open_file: str) -> Call:
    tool = action.split(maxsplit=1)[0]
    if tool not in _TOOLS:
        return Call("bash", "shell", {"command": action}, command=action)
    call = Call(tool, _TOOLS[tool], {"command": action})
    words = _first_words(action)
    if tool == "str_replace_editor":
        call.kind, call.paths = "read" if words[1:2] == ["view"] else "edit", words[2:3]
    elif tool in ("open", "create"):
        call.paths = words[1:2]
    elif call.kind == "search":
        call.paths = words[2:3]
    elif open_file not in ("", "n/a"):
        call.paths = [open_file]
    return call


def _first_words(action: str) -> list[str]:
    """What follows them may be a file's text, which need not be quoted as the shell would."""
    words = re.findall(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""", action[:2000].partition("\n")[0])[:3]
    try:
        return shlex.split(" ".join(words))
    except ValueError:
        return words
