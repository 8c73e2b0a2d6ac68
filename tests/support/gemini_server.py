"""A scripted model that speaks the Gemini API, as Gemini CLI uses it."""

import json
import re

from tests.support.chat_servers import StreamingServer
from tests.support.model_server import Raw, Run, Say, Use

_STREAM = re.compile(r"/v1beta/models/[^/:]+:streamGenerateContent\?alt=sse")

# One answer serves both side requests: which model suits the task, and whether the agent is stuck in a loop.
_SIDE_ANSWER = {
    "complexity_reasoning": "scripted",
    "complexity_score": 1,
    "unproductive_state_analysis": "scripted",
    "unproductive_state_confidence": 0,
}


class GeminiServer(StreamingServer):
    def __enter__(self):
        super().__enter__()
        self.url = self.url.removesuffix("/v1")
        return self

    def answer(self, path, headers, request):
        if path.endswith(":generateContent"):
            return Raw(json.dumps(_response(Say(json.dumps(_SIDE_ANSWER), input_tokens=5, output_tokens=1))))
        return super().answer(self.path if _STREAM.fullmatch(path) else path, headers, request)

    def flaw_in(self, request):
        parts = [part for content in request["contents"] for part in content["parts"]]
        calls, answers = (sum(kind in part for part in parts) for kind in ("functionCall", "functionResponse"))
        return None if calls == answers else f"{calls} calls have {answers} answers"

    def encode(self, reply, number):
        return self.events(_response(reply))


def _response(reply):
    parts = [{"text": reply.text}] if reply.text else []
    for call in reply.calls:
        use = Use("run_shell_command", {"command": call.command}) if isinstance(call, Run) else call
        parts.append({"functionCall": {"name": use.tool, "args": use.arguments}})
    finish = "MAX_TOKENS" if reply.cut_off else "STOP"
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": finish}],
        "usageMetadata": {
            "promptTokenCount": reply.input_tokens,
            "candidatesTokenCount": reply.output_tokens,
            "cachedContentTokenCount": reply.cached_tokens,
            "totalTokenCount": reply.input_tokens + reply.output_tokens,
        },
    }
