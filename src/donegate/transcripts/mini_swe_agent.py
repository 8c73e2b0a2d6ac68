"""mini-swe-agent: its trajectory file, and the older one, in which commands are fenced blocks in the text."""

import re

from donegate.trajectory.model import Usage
from donegate.transcripts.node import Node
from donegate.transcripts.reader import Reader, chat_usage
from donegate.transcripts.tools import describe

_SUBMIT = re.compile(r"echo ['\"]?(?:COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT)['\"]?")
_FENCED = re.compile(r"```(?:mswea_bash_command|bash)[ \t]*\n(.*?)\n```", re.DOTALL)
_RESULT = re.compile(r"<returncode>(-?\d{1,10})</returncode>\s*(?:<output>\n?)?")
_API_FAILURE = re.compile(
    r"litellm\.|\w*(?:API|RateLimit|InternalServer|ServiceUnavailable|BadGateway|Authentication|BadRequest)\w*Error"
)


class MiniSweAgent(Reader):
    agent = "mini-swe-agent"
    submitting = False
    cost: float | None = None

    @staticmethod
    def recognises(record: Node) -> bool:
        if "mini_version" in record["info"] or record["trajectory_format"].string.startswith("mini-swe-agent"):
            return True
        message = record["messages"] or record
        text = message["content"].text if "role" in message and "type" not in message else ""
        return bool(_RESULT.match(text) or _SUBMIT.search(text))

    def take(self, record: Node) -> None:
        message, found = record["messages"] or record, self.trajectory
        role, extra = message["role"].string, message["extra"]
        if info := record["info"]:
            found.version = info["mini_version"].string or found.version
            found.model = info["config"]["model"]["model_name"].string or found.model
            found.workdir = info["config"]["environment"]["cwd"].string or None
            self.cost = info["model_stats"]["instance_cost"].number or None
        elif role == "assistant" or "actions" in extra:
            self._reply(message)
        elif role == "exit":
            status, text = extra["exit_status"].string, message["content"].text
            if status != "Submitted" and (_API_FAILURE.match(status) or _API_FAILURE.match(text)):
                self.fail(text, status)
        elif extra["interrupt_type"].string == "FormatError":
            self._refused(extra, message["content"].text)
        elif (
            role == "tool" or "returncode" in extra or (role == "user" and self.pending and not extra["interrupt_type"])
        ):
            self._result(message)
        elif role == "user" and not (self.submitting and not extra):  # Older versions end with the submission.
            self._submit()
            self.prompt(message["content"].text)

    def close(self) -> None:
        super().close()
        self._submit()
        self.reach(Usage(cost_usd=self.cost))

    def _submit(self) -> None:
        if self.submitting:
            self.conclude()
        self.submitting = False

    def _begin_reply(self, text: str, extra: Node) -> None:
        self.step(new=True).message = text
        self.submitting = False
        # It records a cost of 0 when it doesn't know the price.
        self.spend(chat_usage(extra["response"]["usage"], extra["cost"].number or None))

    def _reply(self, message: Node) -> None:
        text, extra = message["content"].text, message["extra"]
        actions = [(action["tool_call_id"].string, action["command"].string) for action in extra["actions"]]
        closed = text[: text.rfind("\n```") + 4]  # or each open fence would cost a pass over the rest
        fenced = _FENCED.findall(closed) if not message["tool_calls"] else []
        if "actions" not in extra and len(fenced) == 1:  # It runs none of several.
            actions = [("", fenced[0])]
        self._begin_reply(
            (_FENCED.sub("", closed) + text[len(closed) :]).strip() if fenced and actions else text, extra
        )
        for key, command in actions:
            self.submitting |= bool(_SUBMIT.match(command.strip()))
            if not _SUBMIT.fullmatch(command.strip()):  # That is its way to say "done".
                self.begin(key, describe("bash", Node({"command": command}), extra["timestamp"].number))

    def _refused(self, extra: Node, error: str) -> None:
        """A malformed reply is recorded only inside the complaint about it."""
        for choice in extra["response"]["choices"]:
            self._begin_reply(choice["message"]["content"].text, extra)
            for call in choice["message"]["tool_calls"]:
                self.begin("", describe(call["function"]["name"].string, call["function"]["arguments"].decoded))
                self.finish("", error, failed=True)

    def _result(self, message: Node) -> None:
        text, extra = message["content"].text, message["extra"]
        code, output = extra["returncode"].integer, extra["raw_output"].string
        if "raw_output" not in extra:
            stated = _RESULT.match(text)
            code, output = (int(stated[1]), text[stated.end() :].removesuffix("</output>")) if stated else (code, text)
        problem = extra["exception_info"].string
        skipped = "not executed" in problem and not self.submitting
        key = (message["tool_call_id"] or message["call_id"]).string
        self.finish(key, output or problem, None if problem else code, skipped)
