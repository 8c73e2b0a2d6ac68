"""Cursor: `cursor-agent --output-format stream-json`, and the stored session, which has no results of calls."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from donegate.trajectory.model import Usage
from donegate.transcripts import records
from donegate.transcripts.node import Node
from donegate.transcripts.reader import Reader
from donegate.transcripts.tools import describe, named

_HIDDEN_THOUGHT = re.compile(r"^\[REDACTED\]$", re.MULTILINE)
_INJECTED = re.compile(r"The (beginning of the )?above subagent result|Briefly inform the user about the task result")
_RAN = ("success", "failure", "timeout")


class CursorStream(Reader):
    agent = "cursor"
    in_pieces = False
    """With `--stream-partial-output` a message comes in pieces, and then once more as a whole."""

    @staticmethod
    def recognises(record: Node) -> bool:
        match record["type"].string:
            case "system":  # Claude Code has other words for where its key is from, and lists its tools.
                return record["apiKeySource"].string in ("login", "env", "flag") and "tools" not in record
            case "result":
                return "request_id" in record and "duration_api_ms" in record and "num_turns" not in record
        return record["type"].string == "tool_call" and "call_id" in record and bool(_tool_of(record["tool_call"])[0])

    def take(self, record: Node) -> None:
        found = self.trajectory
        found.session_id = record["session_id"].string or found.session_id
        match record["type"].string:
            case "system" if record["subtype"].string == "init":
                found.model = record["model"].string or found.model
                found.workdir = found.workdir or record["cwd"].string or None
                self.prompt()
            case "user":
                self.prompt(record["message"]["content"].text)
            case "assistant":
                self._words(record)
            case "tool_call":
                self._call(record["call_id"].string, record["tool_call"], record["timestamp_ms"].time)
                self.in_pieces = False
            case "result":
                self._result(record)

    def _words(self, record: Node) -> None:
        is_piece = "timestamp_ms" in record and "model_call_id" not in record
        if (words := record["message"]["content"].text) and (is_piece or not self.in_pieces):
            self.step(new=bool(self.latest and self.latest.calls))
            self.say(words, separator="")
        self.in_pieces = is_piece

    def _call(self, key: str, wrapped: Node, time: float | None, subagent: bool = False) -> None:
        tool, body = _tool_of(wrapped)
        if key not in self.pending:
            # The time of a result says nothing of the start.
            call = describe(tool, body["args"] or body["arguments"].decoded, None if body["result"] else time)
            call.subagent = subagent
            self.begin(key, call, self.latest if subagent else None)
        if result := body["result"]:
            self._outcome(key, result)
            for step in result["success"]["conversationSteps"]:
                if step["toolCall"]:
                    self._call(f"{key} sub-agent", step["toolCall"], None, subagent=True)
            self.replying = False

    def _outcome(self, key: str, result: Node) -> None:
        kind = next((name for name in result.table if isinstance(result[name].value, dict)), "")
        body = result[kind]
        said = (body["content"] or body["error"] or body["errorMessage"] or body["reason"]).string
        if self.pending[key].kind != "shell" or kind not in _RAN:
            self.finish(key, said, failed=kind != "success")
            return
        code = body["exitCode"].integer or (0 if kind == "success" else None)
        unfinished = result["isBackground"] or body["shellId"] or body["aborted"] or body["signal"]
        output = body["interleavedOutput"].string or body["stdout"].string + body["stderr"].string
        self.finish(key, output, None if unfinished else code)

    def _result(self, record: Node) -> None:
        if not record["is_error"] and not self.trajectory.steps:
            self.say(record["result"].string)  # `--output-format json` prints nothing else.
            self.trajectory.records_calls = False
        usage = record["usage"]
        cached = usage["cacheReadTokens"].count
        fresh = usage["inputTokens"].count + usage["cacheWriteTokens"].count
        self.end_run(Usage(fresh + cached, usage["outputTokens"].count, cached))
        self.in_pieces = False
        if record["is_error"]:
            self.fail((record["result"] or record["error"]).string)


class CursorSession(Reader):
    agent = "cursor"
    has_calls = False

    @staticmethod
    def recognises(record: Node) -> bool:
        bare = record.table.keys() == {"role", "message"} and record["message"].table.keys() == {"content"}
        return bare and record["role"].string in ("user", "assistant")

    def take(self, record: Node) -> None:
        content = record["message"]["content"]
        match record["role"].string or record["type"].string:
            case "user" if not _INJECTED.match(query := _query(content.text)):
                self.prompt(query)
            case "assistant":
                self._reply(content)
            case "turn_ended" if record["status"].string == "error" and "abort" not in record["error"].string.lower():
                self.fail(record["error"].string)

    def close(self) -> None:
        self.trajectory.records_calls = self.has_calls  # Older versions leave them out, and no file says its version.
        super().close()

    def _reply(self, content: Node) -> None:
        words = _HIDDEN_THOUGHT.sub("", content.text).strip()
        uses = [block for block in content if block["type"].string == "tool_use"]
        if words or uses:
            self.step(new=True).message = words
        for use in uses:
            self.has_calls = True
            self.begin("", call := describe(use["name"].string, named(use["input"])))
            self.finish("", "")
            task = use["input"]["prompt"].string.strip()
            if call.tool in ("Task", "Subagent") and (files := self._subagents.get(task)):
                self.adopt(self.subagent(files.pop(0), records.lines), self.step(), call)

    @cached_property
    def _subagents(self) -> dict[str, list[Path]]:
        """Their files by their prompts, since nothing else ties one to the call that started it."""
        files: dict[str, list[Path]] = {}
        for file in sorted(self.path.parent.glob("subagents/*.jsonl")) if self.path else ():
            with suppress(OSError, records.Unreadable):
                if file.is_file():
                    files.setdefault(_query(next(records.lines(file))["message"]["content"].text), []).append(file)
        return files


def _tool_of(wrapped: Node) -> tuple[str, Node]:
    """A call lies under a key that names its tool, such as `shellToolCall`."""
    key = next((key for key in wrapped.table if key.endswith("ToolCall")), "function")
    return wrapped[key]["name"].string if key == "function" else key.removesuffix("ToolCall"), wrapped[key]


def _query(text: str) -> str:
    """What the user wrote, without the time and the attachments around it."""
    _, opened, rest = text.partition("<user_query>")
    return (rest.rsplit("</user_query>", 1)[0] if opened else text).strip()
