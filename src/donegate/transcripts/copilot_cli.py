"""GitHub Copilot CLI: the stored session, and `--output-format json`, which has the same events but no totals."""

import re
from pathlib import Path

from donegate.text import CUT_OFF, shorten
from donegate.trajectory.model import Call, Step, Usage
from donegate.transcripts.node import Node
from donegate.transcripts.reader import OUTPUT_LIMIT, OnCall, Reader, beyond
from donegate.transcripts.tools import describe, named

_OWN_EVENTS = ("session.start", "user.message", "assistant.message", "tool.execution_start")
_INJECTED = ("<system_notification>", "<skill-context")
_POLLS = ("read_bash", "write_bash", "read_powershell", "write_powershell")
_STOPS = ("stop_bash", "stop_powershell")
_ENDED = re.compile(r"<(?:exited|[\w ]*(?:shellId|id): \S+ (?:completed|exited)) with exit code (-?\d{1,10})>")
_RUNNING = re.compile(r"<(?=.*(?:started in|still running))[\w ]*(?:shellId|sessionId|id): ([^\s>]+).*>")


class CopilotCli(Reader):
    agent = "copilot-cli"

    def __init__(self, path: Path | None = None, on_call: OnCall | None = None) -> None:
        super().__init__(path, on_call)
        self.shells: dict[str, str] = {}
        """The calls whose commands outlived their wait, by the id under which the model polls them."""
        self.busy: Step | None = None
        """The latest step with calls. Sub-agents may work in the background, so theirs join it as they come."""
        self.due = Usage()
        """A request's usage is recorded before its reply."""
        self.cwd: str | None = None

    @staticmethod
    def recognises(record: Node) -> bool:
        return record["type"].string in _OWN_EVENTS and bool(record["data"].table)

    def take(self, record: Node) -> None:
        kind, data = record["type"].string, record["data"]
        own = not (record["agentId"] or data["parentToolCallId"])
        match kind:
            case "session.usage_record":
                self.due += _usage(data["usage"])
            case "assistant.message":
                self._reply(data, own, record["timestamp"].time, record["id"].string)
            case "tool.execution_start":
                self._start(data, own, record["timestamp"].time)
            case "tool.execution_complete":
                self._outcome(data)
            case "system.notification":
                self._announced(data["kind"])
            case "result":
                self.trajectory.session_id = record["sessionId"].string or self.trajectory.session_id
            case _ if own:
                self._own_event(kind, data)

    def close(self) -> None:
        self.shells.clear()
        super().close()

    def _own_event(self, kind: str, data: Node) -> None:
        found = self.trajectory
        match kind:
            case "session.start" | "session.resume":
                self.close()  # The ids of shells start anew.
                found.session_id = data["sessionId"].string or found.session_id
                found.version = data["copilotVersion"].string or found.version
                found.model = data["selectedModel"].string or found.model
                self._move(data["context"])
            case "session.context_changed":
                self._move(data)
            case "session.model_change":
                found.model = data["newModel"].string or found.model
            case "user.message" if data["source"].string in ("", "user"):
                if not data["content"].string.startswith(_INJECTED):
                    self.prompt(data["content"].string)
            case "session.task_complete" if data["success"].boolean is not False:
                self.conclude(data["summary"].string)
            case "session.error":
                self.fail(data["message"].string, data["statusCode"].integer)
            case "session.shutdown":
                self._shutdown(data["modelMetrics"])

    def _move(self, context: Node) -> None:
        self.cwd = context["cwd"].string or self.cwd
        self.trajectory.workdir = self.trajectory.workdir or self.cwd

    def _reply(self, data: Node, own: bool, time: float | None, name: str) -> None:
        if own and (data["content"].string or data["toolRequests"]):
            step = self.step(new=True)
            step.message, step.identity = data["content"].string, name and f"{name} {time}"
            self.trajectory.model = data["model"].string or self.trajectory.model
        self.spend(self.due if self.due != Usage() else Usage(output_tokens=data["outputTokens"].count))
        self.due = Usage()
        for request in data["toolRequests"]:
            call = self._call(request["name"].string, request, own, time)
            call.failed = True  # until it starts, which an interruption may prevent

    def _call(self, tool: str, data: Node, own: bool, time: float | None) -> Call:
        call = describe(tool, named(data["arguments"]), time)
        call.subagent = not own
        if call.kind == "shell":
            call.cwd = self.cwd
        self.busy = self.step() if own or not self.busy else self.busy
        self.begin(data["toolCallId"].string, call, self.busy)
        return call

    def _start(self, data: Node, own: bool, time: float | None) -> None:
        call = self.pending.get(data["toolCallId"].string) or self._call(data["toolName"].string, data, own, time)
        call.failed = False
        if call.tool in _STOPS:  # A command that was stopped may still be announced as a success.
            self._release(_shell_of(call))

    def _outcome(self, data: Node) -> None:
        key = data["toolCallId"].string
        if not (call := self.pending.get(key)):
            return
        output, failed = (data["result"]["content"] or data["error"]["message"]).string, not data["success"]
        if call.kind != "shell" and call.tool not in _POLLS:
            self.finish(key, output, failed=failed)
            return
        output, code, shell = _shell_result(output)
        code = data["shellExecution"]["exitCode"].integer if code is None and not shell else code
        if call.kind == "shell" and shell:
            self._release(shell)
            call.output, call.failed, self.shells[shell] = shorten(output, OUTPUT_LIMIT), False, key
            return
        if call.kind == "shell" and not failed:
            self._release(_shell_of(call))  # Later polls of that shell are about this command.
        elif not failed:
            self._polled(_shell_of(call), output, code)
        self.finish(key, output, code, failed and code is None)

    def _announced(self, news: Node) -> None:
        """The output comes only with a poll."""
        if command := self.pending.get(self.shells.get(news["shellId"].string, "")):
            command.exit_code = news["exitCode"].integer
            command.output += f"\n{CUT_OFF}"

    def _polled(self, shell: str, output: str, code: int | None) -> None:
        if command := self.pending.get(self.shells.get(shell, "")):
            earlier = command.output.removesuffix(f"\n{CUT_OFF}")
            repeats = output.startswith(earlier[:200])
            command.output = shorten(output if repeats else f"{earlier}\n{output}".rstrip(), OUTPUT_LIMIT)
            if code is not None:
                command.exit_code = code
                self._release(shell)

    def _release(self, shell: str) -> None:
        """Nothing more will be learnt of the command in that shell."""
        if (key := self.shells.pop(shell, None)) and (command := self.pending.get(key)):
            self.finish(key, command.output, command.exit_code)

    def _shutdown(self, models: Node) -> None:
        total = sum((_usage(models[name]["usage"]) for name in models.table), Usage())
        # A total spans all runs of a resumed session, unless it is too small for that.
        spans = total.input_tokens >= self.used.input_tokens and total.output_tokens >= self.used.output_tokens
        self.end_run(beyond(total, self.used_before_run) if spans else total)
        self.due = Usage()


def _shell_result(text: str) -> tuple[str, int | None, str | None]:
    """The output, and what the line after it says: the exit code, or the shell in which the command goes on."""
    output, _, note = text.rstrip().rpartition("\n")
    if ended := _ENDED.fullmatch(note[:1000]):
        return output, int(ended[1]), None
    if running := _RUNNING.fullmatch(note[:1000]):
        return output, None, running[1]
    return text, None, None


def _shell_of(call: Call) -> str:
    return str(call.arguments.get("shellId") or call.arguments.get("sessionId") or "")


def _usage(usage: Node) -> Usage:
    return Usage(usage["inputTokens"].count, usage["outputTokens"].count, usage["cacheReadTokens"].count)
