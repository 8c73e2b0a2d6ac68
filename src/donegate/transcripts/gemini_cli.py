"""Gemini CLI: `-o stream-json`, which hides exit codes and sub-agents, and the stored session, which has them."""

import re
from pathlib import Path

from donegate.trajectory.model import Step, Trajectory, Usage
from donegate.transcripts import records
from donegate.transcripts.node import Node
from donegate.transcripts.reader import OnCall, Reader, beyond, file_name
from donegate.transcripts.tools import describe

_BLOCKED = "Agent execution blocked: "
_SILENT_EXIT = re.compile(r"Command exited with code: (\d{1,10})")
_WORKDIR = re.compile(r"(?:working in the directory: |Workspace Directories:\W*?- )(/.*)")
_ENDING = re.compile(
    r"\n(?:Error: (?P<error>.*)\n)?(?:Exit Code: (?P<code>-?\d{1,10}|\(none\))\n)?(?:Signal: (?P<signal>.*)\n)?"
    r"(?:Background PIDs: .*\n)?Process Group PGID: .*\Z"
)


class GeminiStream(Reader):
    agent = "gemini-cli"

    @staticmethod
    def recognises(record: Node) -> bool:
        kind = record["type"].string
        return (kind == "init" and "session_id" in record) or (kind == "tool_use" and "tool_id" in record)

    def take(self, record: Node) -> None:
        key = record["tool_id"].string
        match record["type"].string:
            case "init":
                self.trajectory.session_id = record["session_id"].string or None
                self.trajectory.model = record["model"].string or None
            case "message" if record["role"].string == "user":
                self.prompt(record["content"].text)
            case "message" if record["content"].text:
                self.say(record["content"].text, separator="")
            case "error" if record["message"].string.startswith(_BLOCKED):
                self.prompt(record["message"].string.removeprefix(_BLOCKED))
            case "tool_use":
                self.begin(key, describe(record["tool_name"].string, record["parameters"], record["timestamp"].time))
            case "tool_result":
                output = record["error"]["message"].string or record["output"].string
                code = _SILENT_EXIT.fullmatch(output)
                self.finish(key, output, int(code[1]) if code else None, record["status"].string == "error")
                self.replying = False
            case "result":
                self._result(record["stats"], record["error"])

    def _result(self, stats: Node, error: Node) -> None:
        sent = stats["input_tokens"].count
        received = max(stats["output_tokens"].count, stats["total_tokens"].count - sent)  # Only the total has thoughts.
        self.end_run(Usage(sent, received, stats["cached"].count))
        if error and not re.match("Fatal(TurnLimited|Cancellation|ToolExecution)", error["type"].string):
            self.fail(error["message"].string)


class GeminiSession(Reader):
    """A message is written again whenever it changes."""

    agent = "gemini-cli"

    def __init__(self, path: Path | None = None, on_call: OnCall | None = None) -> None:
        super().__init__(path, on_call)
        self.messages: dict[str, tuple[Step, Usage] | None] = {}
        self.begun: set[int] = set()
        self.unanswered = False
        self.tips: dict[str, int] = {}
        """Where the conversation was before each prompt."""

    @staticmethod
    def recognises(record: Node) -> bool:
        message = record["messages"] or record
        header = "projectHash" in record and "sessionId" in record
        return header or (message["type"].string == "gemini" and "content" in message)

    def take(self, record: Node) -> None:
        record, found = record["messages"] or record, self.trajectory  # Older versions wrote one document.
        found.session_id = found.session_id or record["sessionId"].string or None
        found.workdir = found.workdir or next(iter(record["directories"].strings), None)
        match record["type"].string:
            case "user" if record["id"].string not in self.messages:
                self.messages[record["id"].string], self.tips[record["id"].string] = None, self.tip
                self._user(record["content"].text)
            case "gemini":
                self._reply(record)
            case "error" if "API Error" in record["content"].text:
                self.fail(record["content"].text)
            case _ if "$rewindTo" in record and self.unanswered and not found.error:
                self.fail("the request got no answer, and the session does not say why")
            case _ if "$rewindTo" in record and not self.unanswered:
                self.go_back(self.tips.get(record["$rewindTo"].string, self.tip))

    def _user(self, text: str) -> None:
        self.unanswered = True
        if text.startswith("<session_context>"):
            named = _WORKDIR.search(text)
            self.trajectory.workdir = self.trajectory.workdir or (named[1] if named else None)
        elif text:
            self.prompt(text)

    def _reply(self, message: Node) -> None:
        name, tokens = message["id"].string, message["tokens"]
        step, counted = self.messages.get(name) or (self.step(new=True), Usage())
        sent, received = tokens["input"].count + tokens["tool"].count, tokens["output"].count + tokens["thoughts"].count
        more = beyond(Usage(sent, received, tokens["cached"].count), counted)
        self.spend(more, step)
        self.messages[name] = step, counted + more
        self.unanswered = False
        self.trajectory.model = message["model"].string or self.trajectory.model
        step.message = message["content"].text or step.message
        for call in message["toolCalls"]:
            key = f"{name} {call['id'].string}"
            if hash(key) not in self.begun:
                self.begun.add(hash(key))
                self.begin(key, describe(call["name"].string, call["args"], message["timestamp"].time), step)
            if key in self.pending and call["status"].string in ("success", "error", "cancelled"):
                parent = self.pending[key]
                self._outcome(key, call)
                self.adopt(self._delegated(call, parent.started), step, parent)

    def _outcome(self, key: str, call: Node) -> None:
        response = next(iter(call["result"]), Node())["functionResponse"]["response"]
        output, code = (response["output"] or response["error"]).string, None
        if self.pending[key].kind == "shell":
            output, code = _shell_result(output)
        code = None if call["args"]["is_background"] else code
        self.finish(key, output, code, call["status"].string != "success" and code is None)

    def _delegated(self, call: Node, started: float | None) -> Trajectory | None:
        if self.path and (name := file_name(call["agentId"])):
            file = self.path.parent / file_name(Node(self.trajectory.session_id)) / f"{name}.jsonl"
            if file in self.opened or file.is_file():
                return self.subagent(file, records.lines)
        if not (activity := call["resultDisplay"]["recentActivity"]):
            return None
        child = self.child(None)  # Without its file there is only what the screen showed of its last calls.
        for shown in activity:
            if shown["type"].string == "tool_call":
                child.begin("", describe(shown["content"].string, shown["args"].decoded, started))
                child.finish("", "", failed=shown["status"].string == "error")
        return child.trajectory


def _shell_result(text: str) -> tuple[str, int | None]:
    """The exit code follows the output, and is left out when it is 0."""
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>").removeprefix("Output: ")
    ending = _ENDING.search(text, max(len(text) - 2000, 0))
    if not ending:
        return text, None
    error, code, signal = (None if part == "(none)" else part for part in ending.group("error", "code", "signal"))
    output = text[: ending.end("error") if error else ending.start()]  # The command itself may have printed that line.
    return "" if output == "(empty)" else output, int(code) if code else None if signal or error else 0
