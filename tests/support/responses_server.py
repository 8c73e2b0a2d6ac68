"""A scripted model that speaks OpenAI's Responses API, with Codex's shell tool.

`Use` with text for its arguments calls a custom tool, such as `apply_patch`. A dot ends a tool's namespace.
"""

import json

from tests.support.event_server import EventServer
from tests.support.model_script import Run, Use


class ResponsesServer(EventServer):
    path = "/v1/responses"

    def flaw_in(self, request):
        items = [item for item in request["input"] if "call_id" in item]
        calls = {item["call_id"] for item in items if item["type"].endswith("_call")}
        answers = {item["call_id"] for item in items if item["type"].endswith("_output")}
        return "calls and answers do not match" if calls != answers else None

    def events(self, reply, number):
        response = {"id": f"resp_{number}"}
        yield "response.created", {"response": response}
        if reply.text:
            content = [{"type": "output_text", "text": reply.text}]
            message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
            yield "response.output_item.done", {"item": message}
        for n, call in enumerate(reply.calls):
            yield "response.output_item.done", {"item": {**_call(call), "call_id": f"call_{number}_{n}"}}
        response["usage"] = {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        }
        if reply.cut_off:
            response["incomplete_details"] = {"reason": "max_output_tokens"}
        yield "response.incomplete" if reply.cut_off else "response.completed", {"response": response}


def _call(call):
    use = Use("exec_command", {"cmd": call.command}) if isinstance(call, Run) else call
    if isinstance(use.arguments, str):
        return {"type": "custom_tool_call", "name": use.tool, "input": use.arguments}
    namespace, _, name = use.tool.rpartition(".")
    return {
        "type": "function_call",
        "namespace": namespace or None,
        "name": name,
        "arguments": json.dumps(use.arguments),
    }
