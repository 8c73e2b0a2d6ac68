"""Claude Code: `--output-format stream-json`, and the stored session, which has the same messages."""

import re
from pathlib import Path

from donegate.text import CUT_OFF
from donegate.trajectory.model import Call, Step, Usage
from donegate.transcripts import records
from donegate.transcripts.claude_background import Background
from donegate.transcripts.node import Node
from donegate.transcripts.reader import OnCall, Reader, beyond, file_name, insert_after
from donegate.transcripts.tools import describe

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,10})\b\n?")
_IN_BACKGROUND = re.compile(r"Command (?:running in|.{0,100}\b(?:moved to the|manually)) background")
_CANNOT_EDIT = ("Explore", "Plan", "claude-code-guide")


class ClaudeCode(Reader):
    agent = "claude-code"

    def __init__(self, path: Path | None = None, on_call: OnCall | None = None) -> None:
        super().__init__(path, on_call)
        self.tips: dict[int, int] = {}
        """Where the conversation was at each record of a stored session, by the hash of its id."""
        self.replies: dict[str, tuple[str, Usage]] = {}
        """The latest reply of the agent ("") and of each sub-agent. Every block of a reply repeats its usage."""
        self.places: dict[str, tuple[Step, Call]] = {}
        """For a call that starts a sub-agent: its step, and the call after which the sub-agent's next one goes."""
        self.is_sidechain: bool | None = None
        """The whole file is a sub-agent's."""
        self.command: tuple[str, int] | None = None
        """A slash command that was just given, and its tip. It is a prompt if the model answers."""
        self.linked_session: str | None = None
        """The session in which a record has named its parent, so that a prompt without one starts afresh."""
        self.background = Background(self.pending)
        self.working: Step | None = None
        """The latest step that has calls."""

    @staticmethod
    def recognises(record: Node) -> bool:
        if record["type"].string in ("user", "assistant"):
            return "content" in record["message"]
        return record["type"].string in ("system", "result") and "subtype" in record and "session_id" in record

    def take(self, record: Node) -> None:
        name = hash(record["uuid"].string) if "sessionId" in record and record["uuid"] else None
        if name in self.tips:  # A stored session may write its history again.
            return
        tip = None
        match record["type"].string:
            case "assistant" | "user":
                self._note_session(record)
                tip = self._message(record, self._parent_of(record))
            case "system" if record["subtype"].string == "init":
                self._note_session(record)
                self.trajectory.model = record["model"].string or self.trajectory.model
                self.used_before_run = self.used
                self.prompt()
            case "progress" if record["data"]["type"].string == "agent_progress":
                file = self._file_of(record["data"]["agentId"], record)
                if (parent := record["parentToolUseID"].string) in self.places and not (file and file.is_file()):
                    self._message(record["data"]["message"], parent)
            case "attachment" if record["attachment"]["commandMode"].string == "task-notification":
                self._news(record["attachment"]["prompt"].text)
            case "result":
                self._note_session(record)
                self._result(record)
            case "cost-state":
                self.reach(_total(record["modelUsage"], record["totalCostUSD"].number))
        if name is not None:
            self.tips[name] = self.tip if tip is None else tip
            if record["parentUuid"]:
                self.linked_session = record["sessionId"].string

    def close(self) -> None:
        self._catch_up(None)
        for result in self.background.results():
            self.finish(*result)
        super().close()

    def _note_session(self, record: Node) -> None:
        found = self.trajectory
        found.session_id = (record["session_id"] or record["sessionId"]).string or found.session_id
        found.version = (record["claude_code_version"] or record["version"]).string or found.version
        found.workdir = found.workdir or record["cwd"].string or None

    def _parent_of(self, record: Node) -> str:
        """The call that started the sub-agent whose message this is. Early versions only marked such messages."""
        if self.is_sidechain is None:
            self.is_sidechain = bool(record["isSidechain"])
        return "sidechain" if record["isSidechain"] and not self.is_sidechain else record["parent_tool_use_id"].string

    def _message(self, record: Node, parent: str) -> int | None:
        """Returns the record's tip, if that is not the conversation's."""
        if record["type"].string == "user":
            return self._user(record, parent)
        if record["is_api_error_message"] or record["isApiErrorMessage"]:
            if not parent:
                status = record["api_error_status"] or record["apiErrorStatus"]
                self.fail(record["message"]["content"].text, status.integer)
        elif record["message"]["model"].string != "<synthetic>" and record["message"]["content"]:
            self._assistant(record, parent)
        return None

    def _assistant(self, record: Node, parent: str) -> None:
        message = record["message"]
        reply, counted = self.replies.get(parent, ("", Usage()))
        if not reply or reply != message["id"].string or not (parent or self.replying):
            counted = Usage()
            if not parent:
                self._begin_reply(record)
        step = self.places[parent][0] if parent in self.places else self.step()
        more = beyond(_usage(message["usage"]), counted)
        self.spend(more, step)
        self.replies[parent] = message["id"].string, counted + more
        if not parent:
            self.say(message["content"].text)
        for block in message["content"]:
            if block["type"].string == "tool_use":
                self._call(block, record, parent, step)

    def _begin_reply(self, record: Node) -> None:
        if self.command:
            self._prompt_at(*self.command)
        self._catch_up(record["timestamp"].time)
        step = self.step(new=True)
        if "sessionId" in record and record["uuid"]:
            step.identity = f"{record['uuid'].string} {record['message']['id'].string}"
        self.trajectory.model = record["message"]["model"].string or self.trajectory.model

    def _call(self, block: Node, record: Node, parent: str, step: Step) -> None:
        key = block["id"].string
        call = describe(block["name"].string, block["input"], record["timestamp"].time)
        call.subagent = bool(parent)
        if call.kind == "shell":
            call.cwd = record["cwd"].string or None
        if parent in self.places:
            insert_after(step, self.places[parent][1], [call])
            self.places[parent] = step, call
        else:
            step.calls.append(call)
            self.working = step
        if call.kind == "other":
            self.places[key] = step, call
        self.expect(key, call)

    def _user(self, record: Node, parent: str) -> int | None:
        content = record["message"]["content"]
        details = record["tool_use_result"] or record["toolUseResult"]
        results = [block for block in content if block["type"].string == "tool_result"]
        for block in results:
            key = block["tool_use_id"].string
            kind = self.pending[key].arguments.get("subagent_type") if key in self.pending else None
            self._outcome(key, block, details)
            if "sessionId" in record and key in self.places and details["agentId"]:
                self._delegated(key, record, may_edit=kind not in _CANNOT_EDIT)
        if results or parent or record["isCompactSummary"] or not content:
            return None
        # Other records hang off the tree in odd places, so only what the user writes can start a branch.
        text, tip = content.text or "(an attachment)", self.tips.get(hash(record["parentUuid"].string), self.tip)
        if text.startswith(("<local-command-", "<command-name>")):
            self.command = (text, tip) if text.startswith("<command-name>") else None
            return tip
        if "hook feedback:" in text[:40]:
            tip = self.tip
        elif record["isMeta"] or record["isSynthetic"]:
            return tip
        elif "parentUuid" in record and not record["parentUuid"] and self.linked_session == record["sessionId"].string:
            tip = 0
        self._prompt_at(text, tip)
        if text.startswith("<task-notification>"):
            self._news(text)
        elif text.startswith("<teammate-message"):
            self.trajectory.steps[-1].unseen_work = True
        return None

    def _prompt_at(self, text: str, tip: int) -> None:
        self.go_back(tip)
        self.prompt(text)
        self.command = None

    def _outcome(self, key: str, block: Node, details: Node) -> None:
        output, call = block["content"].text, self.pending.get(key)
        if "Shell cwd was reset to " in output[-500:]:
            output = output.rpartition("Shell cwd was reset to ")[0]
        if details["persistedOutputPath"]:  # The model is shown only the beginning.
            output = f"{details['stdout'].string or output}\n{CUT_OFF}"
        if call and not block["is_error"]:
            self.background.overhear(call, output)
        if not call or call.kind != "shell":
            self.finish(key, output, failed=bool(block["is_error"]))
        elif block["is_error"] and (code := _EXIT_CODE.match(output)):
            self.finish(key, output[code.end() :], int(code[1]))
        elif block["is_error"]:
            self.finish(key, output, failed=not details["interrupted"] and "Command timed out" not in output)
        elif task := details["backgroundTaskId"].string:
            self.background.commands[task] = key
        elif details["interrupted"] or _IN_BACKGROUND.match(output):
            self.finish(key, output)
        else:  # It takes exit code 1 of `grep`, `diff` and the like for no error, and says what it means instead.
            self.finish(key, output, 1 if details["returnCodeInterpretation"] else 0)

    def _news(self, text: str) -> None:
        if self.background.hear(text):
            self.trajectory.steps[-1].unseen_work = True

    def _catch_up(self, time: float | None) -> None:
        if self.working:
            self.working.calls += self.background.calls_until(time)

    def _file_of(self, agent: Node, record: Node) -> Path | None:
        if not self.path or not (name := file_name(agent)):
            return None
        folder = self.path.parent
        if folder.name != "subagents":
            folder = folder / file_name(record["sessionId"]) / "subagents"
        return folder / f"agent-{name}.jsonl"

    def _delegated(self, key: str, record: Node, may_edit: bool) -> None:
        details, (step, last) = record["toolUseResult"], self.places[key]
        file = self._file_of(details["agentId"], record)
        child = file and self.subagent(file, records.lines)
        if child and details["isAsync"]:
            self.adopt(child, aside := Step("agent"), None)
            step.usage += aside.usage
            self.background.hold_back(aside.calls)
        elif child:
            self.adopt(child, step, last)
        elif may_edit and details["isAsync"]:
            self.background.unseen_agents.add(details["agentId"].string)
        elif may_edit and not last.subagent and details["totalToolUseCount"].integer != 0:
            step.unseen_work |= details["toolStats"]["editFileCount"].integer != 0

    def _result(self, record: Node) -> None:
        if record["is_error"] and (record["api_error_status"] or record["terminal_reason"].string == "api_error"):
            self.fail(record["result"].string, record["api_error_status"].integer)
        elif not record["is_error"] and not self.latest and record["result"].string:
            self.say(record["result"].string)  # `--output-format json` prints nothing else.
            self.trajectory.records_calls = False
        # `usage` leaves out the sub-agents; `modelUsage` and the cost span all runs of the session.
        run = self.growth(_total(record["modelUsage"], record["total_cost_usd"].number))
        if models := record["model_usage_since_last_result"]:
            run = _total(models, sum(models[name]["costUSD"].number or 0 for name in models.table))
        elif not record["modelUsage"]:
            run += _usage(record["usage"])
        self.end_run(run)


def _usage(usage: Node) -> Usage:
    cached = usage["cache_read_input_tokens"].count
    fresh = usage["input_tokens"].count + usage["cache_creation_input_tokens"].count
    return Usage(fresh + cached, usage["output_tokens"].count, cached)


def _total(models: Node, cost: float | None) -> Usage:
    def of(*keys: str) -> int:
        return sum(models[name][key].count for name in models.table for key in keys)

    cached = of("cacheReadInputTokens")
    return Usage(of("inputTokens", "cacheCreationInputTokens") + cached, of("outputTokens"), cached, cost)
