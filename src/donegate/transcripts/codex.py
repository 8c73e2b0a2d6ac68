"""Codex: the stream of `codex exec --json`, and the stored session, its "rollout"."""

import re
from pathlib import Path
from urllib.parse import unquote

from donegate.text import shorten
from donegate.trajectory.model import Call, Usage
from donegate.transcripts.node import Node
from donegate.transcripts.reader import OUTPUT_LIMIT, OnCall, Reader, beyond
from donegate.transcripts.tools import command_line, describe, unwrapped

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_CALLS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search")


class CodexStream(Reader):
    agent = "codex"

    @staticmethod
    def recognises(record: Node) -> bool:
        kind = record["type"].string
        return (kind == "thread.started" and "thread_id" in record) or (kind == "item.completed" and "item" in record)

    def take(self, record: Node) -> None:
        item = record["item"]
        match record["type"].string:
            case "thread.started":
                self.close()  # The ids of items start anew.
                self.trajectory.session_id = record["thread_id"].string or None
            case "turn.started":
                self.prompt()
            case "item.started" if item["type"].string in _CALLS:
                self.begin(item["id"].string, _streamed_call(item))
            case "item.completed" if item["type"].string in _CALLS:
                self._completed(item)
            case "item.completed" if item["type"].string == "agent_message":
                self.step(new=True).message = item["text"].string
            case "turn.completed":
                self.end_run(self.growth(_usage(record["usage"])))
            case "turn.failed":
                self.fail(record["error"]["message"].string)

    def _completed(self, item: Node) -> None:
        key = item["id"].string
        if key not in self.pending:
            self.begin(key, _streamed_call(item))
        self.finish(key, _output_of(item), item["exit_code"].integer, _failed(item))
        self.replying = False


class CodexSession(Reader):
    """The model's raw calls and Codex's events each lack something, so both are read, and the first result counts."""

    agent = "codex"

    def __init__(self, path: Path | None = None, on_call: OnCall | None = None) -> None:
        super().__init__(path, on_call)
        self.answered: set[str] = set()
        self.processes: dict[str, str] = {}
        """The calls whose commands are still running, by the number under which the model polls them."""
        self.script: tuple[str, Call] | None = None
        """In "code mode" the model calls tools from a script. That is listed only if no call of it was recorded."""
        self.calls: dict[str, Call] = {}
        """By their ids, which they keep where a sub-agent's session repeats them."""
        self.origin = ""
        """The session in which these records were first written. A fork may begin with a copy of its parent's."""
        self.inherited: Usage | None = Usage()
        """What a fork without such a copy has in its totals, though its parent used it. None until that is known."""
        self.tips: list[int] = []
        """Where the conversation was before each prompt that stands."""
        self.has_workers = False

    @staticmethod
    def recognises(record: Node) -> bool:
        return record["type"].string in ("session_meta", "response_item", "event_msg") and "payload" in record

    def take(self, record: Node) -> None:
        payload, found = record["payload"], self.trajectory
        match record["type"].string:
            case "session_meta":
                found.session_id = found.session_id or payload["id"].string or None
                found.workdir = found.workdir or payload["cwd"].string or None
                found.version = payload["cli_version"].string or found.version
                self.origin = (payload["forked_from_id"] or payload["id"]).string
                if payload["history_base"]:
                    self.origin, self.inherited = payload["id"].string, None
            case "turn_context":
                found.model = payload["model"].string or found.model
            case "token_usage_record":
                self.spend(_usage(payload["usage"]))
                self.replying = False
            case "response_item":
                self._raw(payload, record["timestamp"].time)
            case "event_msg":
                self._event(payload)
        if (step := self.latest) and self.origin:  # A step has no id, and a copy has new times.
            last_call = next(reversed(self.calls), "")
            step.identity = f"{self.origin} {self.used.tokens} {last_call} {step.message[:200]}"

    def expect(self, key: str, call: Call) -> None:
        self.calls[key] = call
        # A sub-agent has a session of its own.
        if call.tool == "spawn_agent":
            self.has_workers |= call.arguments.get("agent_type") != "explorer"
        elif call.tool == "wait_agent" and self.has_workers:
            self.step().unseen_work = True
        super().expect(key, call)

    def close(self) -> None:
        self._list_script()
        super().close()

    def _list_script(self) -> None:
        if self.script:
            self.begin(*self.script, self.latest)
        self.script = None

    def _raw(self, item: Node, time: float | None) -> None:
        key, name = item["call_id"].string, item["name"].string
        match item["type"].string:
            case "message" if item["role"].string == "assistant":
                self.say(item["content"].text)
            case "function_call":
                server = item["namespace"].string
                tool = _mcp_tool(server.removeprefix("mcp__"), name) if server.startswith("mcp__") else name
                self.begin(key, describe(tool, item["arguments"].decoded, time))
            case "local_shell_call":
                self.begin(key, describe("local_shell", item["action"], time))
            case "web_search_call":
                self.begin(key, describe("web_search", item["action"], time))
                self.finish(key, "")
            case "custom_tool_call":
                self._list_script()
                call = describe(name, Node({"input": item["input"].string}), time)
                if name == "exec":
                    self.step()
                    self.script = key, call
                else:
                    self.begin(key, call)
            case "function_call_output" | "custom_tool_call_output":
                self._list_script()
                self._output(key, item["output"])
                self.replying = False

    def _output(self, key: str, result: Node) -> None:
        if not (call := self.pending.get(key)):
            return
        head, found, output = result.text.partition("\nOutput:\n")
        stated = _EXIT_CODE.search(head) if found else None
        code, output = int(stated[1]) if stated else None, output if found else head
        if (old := result.decoded)["metadata"]:
            code, output = old["metadata"]["exit_code"].integer, old["output"].string
        if call.kind == "shell" and found and (running := _RUNNING.search(head)):
            call.output, self.processes[running[1]] = shorten(output, OUTPUT_LIMIT), key
            return
        polled = self.processes.get(str(call.arguments.get("session_id")), "")
        if command := self.pending.get(polled):
            command.output = shorten(command.output + output, OUTPUT_LIMIT)
            if code is not None:
                self.answered.add(polled)
                self.finish(polled, command.output, code)
        if call.kind == "edit":
            failed = bool(code) or "Success." not in output
        elif call.kind == "shell":
            failed = code is None and not found
        else:
            failed = head.startswith(("unsupported ", "Script failed"))
        self.answered.add(key)
        self.finish(key, output, code, failed)

    def _event(self, event: Node) -> None:
        item = event["item"]
        match event["type"].string, item["type"].string:
            case ("user_message", _) | ("item_completed", "UserMessage" | "HookPrompt"):
                message = event["message"].string or (item["content"] or item["fragments"]).text
                if [step.message for step in self.trajectory.steps[-1:] if step.source == "user"] != [message]:
                    self.tips.append(self.tip)
                    self.prompt(message)
                    self.trajectory.steps[-1].unseen_work = self.inherited is None
            case "thread_rolled_back", _ if turns := min(event["num_turns"].count, len(self.tips)):
                self.go_back(self.tips[-turns])
                del self.tips[-turns:]
            case "item_completed", "CommandExecution" | "FileChange" | "McpToolCall" if (
                item["id"].string not in self.answered
            ):
                self._completed(item, event["started_at_ms"].time)
            case "token_count", _ if event["info"]:
                self._count(_usage(event["info"]["total_token_usage"]))
            case "task_complete", _ if event["error"]:
                self.fail(event["error"]["message"].string, _status(event["error"]["codex_error_info"]))

    def _count(self, total: Usage) -> None:
        before, self.inherited = self.used, self.inherited or beyond(total, self.used)
        self.reach(beyond(total, self.inherited))
        self.replying = self.replying and self.used == before  # A reply is counted when it is over.

    def _completed(self, item: Node, started: float | None) -> None:
        key, changes = item["id"].string, item["changes"]
        if key not in self.pending:
            call = _completed_call(item)
            call.started = started
            self._place(call)
            self.expect(key, call)
            self.script = None
        call = self.pending[key]
        call.cwd = unquote(item["cwd"].string.removeprefix("file://")) or call.cwd
        if changes:
            moved = [changes[path]["move_path"].string for path in changes.table]
            call.kind, call.paths = "edit", [*changes.table, *filter(None, moved)]
        self.finish(key, _output_of(item), item["exit_code"].integer, _failed(item))

    def _place(self, call: Call) -> None:
        """A script's command is recorded when it ends. It must not seem to have run after edits made meanwhile."""
        step = self.latest or self.step()
        place = len(step.calls)
        for earlier in reversed(self.trajectory.steps):
            for index in reversed(range(len(earlier.calls))):
                if not call.started or (earlier.calls[index].started or 0) <= call.started:
                    step.calls.insert(place, call)
                    return
                step, place = earlier, index
        step.calls.insert(place, call)


def _streamed_call(item: Node) -> Call:
    kind = item["type"].string
    if kind == "command_execution":
        return describe(kind, Node({"command": unwrapped(item["command"].string)}))
    if kind == "file_change":
        paths = [change["path"].string for change in item["changes"] if change["path"].string]
        return Call("file_change", "edit", {"changes": item["changes"].value}, paths)
    tool = _mcp_tool(item["server"].string, item["tool"].string) if item["server"] else item["tool"].string
    return describe(tool or kind, item["arguments"] or item["action"])


def _completed_call(item: Node) -> Call:
    if item["server"]:
        return _streamed_call(item)
    if item["changes"]:
        return describe("apply_patch", Node({"changes": item["changes"].value}))
    return describe("exec_command", Node({"cmd": command_line(item["command"].strings)}))


def _mcp_tool(server: str, tool: str) -> str:
    return f"mcp__{server}__{tool}"


def _output_of(item: Node) -> str:
    printed = item["aggregated_output"].string or item["stdout"].string + item["stderr"].string
    return printed or item["result"]["content"].text or item["error"]["message"].string


def _failed(item: Node) -> bool:
    """A command that ran and exited with an error has the status "failed" too."""
    status = item["status"].string
    return status == "declined" or (status == "failed" and item["exit_code"].integer is None)


def _status(info: Node) -> object:
    codes = (info[name]["http_status_code"].integer or name for name in info.table)
    return next(codes, info.string)


def _usage(usage: Node) -> Usage:
    return Usage(usage["input_tokens"].count, usage["output_tokens"].count, usage["cached_input_tokens"].count)
