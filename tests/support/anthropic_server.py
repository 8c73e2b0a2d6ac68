"""A scripted model that speaks Anthropic's Messages API, with Claude Code's shell tool."""

import json

from tests.support.event_server import EventServer
from tests.support.model_script import Fail, Run, Use


class AnthropicServer(EventServer):
    path = "/v1/messages"

    def __enter__(self):
        super().__enter__()
        self.url = self.url.removesuffix("/v1")  # Anthropic's clients add it themselves.
        return self

    def flaw_in(self, request):
        contents = [message["content"] for message in request["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        calls = {block["id"] for block in blocks if block["type"] == "tool_use"}
        answers = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
        return "calls and answers do not match" if calls != answers else None

    def events(self, reply, number):
        usage = {
            "input_tokens": reply.input_tokens - reply.cached_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": 0,
            "output_tokens": 1,  # As from the real API, the true count comes last.
        }
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": [], "usage": usage}
        yield "message_start", {"message": {**message, "model": self.requests[number]["model"]}}
        for index, (block, delta) in enumerate(_blocks(reply, number)):
            yield "content_block_start", {"index": index, "content_block": block}
            yield "content_block_delta", {"index": index, "delta": delta}
            yield "content_block_stop", {"index": index}
        reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
        yield "message_delta", {"delta": {"stop_reason": reason}, "usage": {"output_tokens": reply.output_tokens}}
        yield "message_stop", {}


class ClaudeCodeServer(AnthropicServer):
    def answer(self, path, headers, request):
        if not request.get("tools"):  # At a terminal it wants a title for the session, but can do without.
            return Fail(400, "the script has no titles")
        return super().answer(path, headers, request)


def _blocks(reply, number):
    if reply.text:
        yield {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    for n, call in enumerate(reply.calls):
        use = Use("Bash", {"command": call.command}) if isinstance(call, Run) else call
        arguments = use.arguments if isinstance(use.arguments, str) else json.dumps(use.arguments)
        block = {"type": "tool_use", "id": f"toolu_{number}_{n}", "name": use.tool, "input": {}}
        yield block, {"type": "input_json_delta", "partial_json": arguments}
