"""OpenHands: a list of events, each an action or the observation that one caused."""

from donegate.trajectory.model import Usage
from donegate.transcripts.node import Node
from donegate.transcripts.reader import Reader, chat_usage
from donegate.transcripts.tools import describe

_NOT_THE_MODEL = ("", "system", "recall", "change_agent_state", "condensation", "null")


class OpenHands(Reader):
    agent = "openhands"
    response = ""
    """The id of the model's latest reply, which each of its actions repeats."""

    @staticmethod
    def recognises(record: Node) -> bool:
        return "source" in record and "id" in record and bool(record["action"].string and "args" in record)

    def take(self, record: Node) -> None:
        action, extras = record["action"].string, record["extras"]
        if action == "message" and record["source"].string == "user":
            self.prompt(record["args"]["content"].string)
        elif action == "system":
            self.trajectory.version = record["args"]["openhands_version"].string or self.trajectory.version
        elif action not in _NOT_THE_MODEL and record["source"].string == "agent":
            self._action(action, record)
        elif extras["agent_state"].string == "error" and "LLM" in extras["reason"].string:
            self.fail(extras["reason"].string)
        elif "observation" in record:
            self._observation(record)

    def _action(self, action: str, event: Node) -> None:
        args, metadata = event["args"], event["tool_call_metadata"]
        response = metadata["model_response"]
        if not self.response or response["id"].string != self.response:
            self.response = response["id"].string
            self.step(new=True).message = args["thought"].string
            self.spend(chat_usage(response["usage"]))
            self.trajectory.model = response["model"].string or self.trajectory.model
        so_far = event["llm_metrics"]
        tokens = chat_usage(so_far["accumulated_token_usage"])
        cached = so_far["accumulated_token_usage"]["cache_read_tokens"].count
        self.reach(Usage(tokens.input_tokens, tokens.output_tokens, cached, so_far["accumulated_cost"].number))
        if action in ("finish", "message"):
            self.conclude((args["final_thought"] or args["content"]).string)
            return
        call = describe(action, args, event["timestamp"].time)
        call.tool = metadata["function_name"].string or action
        call.arguments = _arguments(metadata).table or call.arguments
        if args["is_input"].value in (True, "true"):  # Keys for a running command, not a command.
            call.kind, call.command = "other", None
        self.begin(str(event["id"].value), call)

    def _observation(self, event: Node) -> None:
        key, extras, output = str(event["cause"].value), event["extras"], event["content"].string
        if not (call := self.pending.get(key)):
            return
        code = (extras["metadata"] or extras)["exit_code"].integer
        folder = extras["metadata"]["working_dir"].string
        if folder and "cd " not in (call.command or ""):  # It names the folder in which the command ended.
            self.trajectory.workdir, call.cwd = self.trajectory.workdir or folder, folder
        refused = call.kind != "shell" and output.startswith("ERROR:")
        failed = refused or event["observation"].string in ("error", "user_rejected")
        self.finish(key, output, None if code == -1 else code, failed)  # -1: still running


def _arguments(metadata: Node) -> Node:
    """As the model gave them; the event's own `args` are a translation."""
    for choice in metadata["model_response"]["choices"]:
        for call in choice["message"]["tool_calls"]:
            if call["id"].value == metadata["tool_call_id"].value:
                return call["function"]["arguments"].decoded
    return Node()
