"""Cursor, from its documentation. A refusal is sent as the user's next message, so no id lasts for a whole request."""

import os
import re

from donegate.hooks.agents.base import Event, Fields, HookedAgent, last_rows, text_of


class Cursor(HookedAgent):
    name = "cursor"
    settings = ".cursor/hooks.json"
    trust = "Open this folder in Cursor and trust the workspace. Its Hooks output channel shows each call."
    prompt_event = "beforeSubmitPrompt"
    stop_event = "stop"
    reply_event = "afterAgentResponse"
    layout = "flat"
    limit_option = "loop_limit"
    home_variable = "CURSOR_PROJECT_DIR"
    default_timeout = 60  # its documentation names none

    def event(self, fields: Fields) -> Event:
        event = super().event(fields)
        event.session = fields.text("conversation_id") or event.session
        roots = [root for root in fields.items("workspace_roots") if isinstance(root, str)]
        event.home = event.home or next(iter(roots), "")
        event.cwd = fields.text("cwd") or event.home or "."
        event.goes_on = fields.number("loop_count") > 0
        event.is_planning = fields.text("composer_mode") == "plan"
        kept = _KeptReply(event.session, fields.text("generation_id"))
        if fields.text("hook_event_name") == self.reply_event:
            kept.put(fields.text("text"))
        elif event.kind != "prompt":
            # Claude Code's settings have no event for the reply, which leaves the transcript.
            event.reply = kept.take() or _last_reply(event.transcript)
        return event

    def kind_of(self, fields: Fields) -> str:
        name = fields.text("hook_event_name")
        if name == self.reply_event or fields.text("status") in ("aborted", "error"):
            return "ignored"
        # Its documentation leaves open which name a hook from Claude Code's settings is told.
        return {"UserPromptSubmit": "prompt", "Stop": "stop"}.get(name) or super().kind_of(fields)

    def has_sent(self, fields: Fields) -> bool:
        # Not by its variables, which a Claude Code in Cursor's terminal has too.
        return "cursor_version" in fields

    def answer(self, to_agent: str, to_user: str) -> dict[str, object]:
        """It has no way to tell the user anything. `continue` is what lets a prompt through."""
        return {"followup_message": to_agent} if to_agent else {"continue": True}


class _KeptReply:
    """A reply on its way from the event that tells it to the stop, which is another process."""

    def __init__(self, conversation: str, generation: str) -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        root = os.environ.get("DONEGATE_CACHE_DIR") or os.path.join(cache, "donegate")
        self._path = os.path.join(root, "replies", "cursor-" + re.sub(r"[^A-Za-z0-9-]", "_", conversation)[:100])
        self._heading = generation + "\n"

    def put(self, reply: str) -> None:
        os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
        with open(self._path, "w", encoding="utf-8", errors="replace") as file:
            file.write(self._heading + reply)

    def take(self) -> str:
        if text := text_of(self._path):
            os.remove(self._path)
        return text.removeprefix(self._heading) if text.startswith(self._heading) else ""


def _last_reply(transcript: str) -> str:
    messages = [row for row in last_rows(transcript) if "role" in row]
    if not messages or messages[-1].text("role") != "assistant":
        return ""
    blocks = [Fields(block) for block in messages[-1].part("message").items("content")]
    return "\n".join(block.text("text") for block in blocks if block.text("type") == "text")
