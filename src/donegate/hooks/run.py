"""`donegate hook run AGENT`. Whatever goes wrong, the agent may stop and the user is told."""

import json
import re
import sys

from donegate.errors import DonegateError, InputError
from donegate.hooks import SETTINGS_FILE
from donegate.hooks.agents import AGENTS, HookedAgent
from donegate.hooks.memory import Request
from donegate.hooks.session import Session

# Every claim that checks pass has one of these in it. Without one, the patterns that tell need not be loaded.
_HINT_OF_A_CLAIM = r"(?is)\b(pass|succe|green|clean|ok\b|(no|without)\b.{0,20}(errors|issues|failures))|[✓✔✅]"


def main(arguments: list[str]) -> int:
    """Always 0: to the agents, 2 means "keep going"."""
    try:
        if len(arguments) != 1 or arguments[0] not in AGENTS:
            raise InputError(f"`hook run` takes one of {', '.join(AGENTS)} and nothing else, not {arguments}")
        answer = Hook(AGENTS[arguments[0]], sys.stdin.buffer.read()).answer()
    except (Exception, KeyboardInterrupt) as error:
        answer = {"systemMessage": _apology(error)}
        print(answer["systemMessage"], file=sys.stderr)
    print(json.dumps(answer))
    return 0


class Hook:
    def __init__(self, agent: HookedAgent, stdin: bytes) -> None:
        self.agent = agent
        try:
            event = json.loads(stdin.decode(errors="replace").removeprefix("\ufeff"))
            self._event: dict[str, str] = {key: value for key, value in event.items() if isinstance(value, str)}
        except (ValueError, AttributeError, RecursionError):
            raise InputError(f"its input is not a JSON object: {stdin[:60]!r}") from None
        self._goes_on = event.get("stop_hook_active") is True
        self._key = self._event.get("prompt_id") or self._event.get("turn_id", "")
        # Without a name, every conversation would share one count.
        if not (session := self._event.get("session_id") or self._event.get("transcript_path")):
            raise InputError("its input names no session_id")
        self._session = Session(agent, self._event.get("cwd", "."), session)
        self.memory, self.tree = self._session.memory, self._session.tree

    def answer(self) -> dict[str, str]:
        name, event = self.agent.name, self._event.get("hook_event_name")
        if event == self.agent.prompt_event:
            self._on_prompt()
            self.memory.log(name, "prompt")
            return {}
        if event != self.agent.stop_event:
            raise InputError(f"{name} calls it at {self.agent.prompt_event} and {self.agent.stop_event}, not {event}")
        try:
            decision, to_agent, to_user = self._on_stop()
        except Exception as error:
            decision, to_agent, to_user = "unverified", "", _apology(error)
        self.memory.log(name, "stop", decision, to_agent or to_user)
        answer = {"decision": "block", "reason": to_agent} if to_agent else {}
        return answer | ({"systemMessage": to_user} if to_user else {})

    def _on_prompt(self) -> None:
        last = self.memory.request()
        if last is None:
            self.memory.forget_the_old()
        if last and self._is_part_of(last):
            request = last
            request.key = last.key if "agent_id" in self._event else self._key
        else:
            request = self._session.new_request(self._key, self.tree.name(refresh=True))
            # After an interruption, what the agent has changed so far is yet to be checked.
            request.must_check = bool(last and last.is_open and (last.must_check or last.tree != request.tree))
        self.memory.keep(request)

    def _is_part_of(self, request: Request) -> bool:
        """Not all that agents announce as a prompt is a new request. Taking it for one would reset the cap."""
        prompt = self._event.get("prompt", "")
        return (
            (bool(self._key) and self._key == request.key)  # typed while the agent works
            or "agent_id" in self._event  # Codex instructs a sub-agent
            or prompt.startswith("<task-notification>")  # Claude Code hears from work in the background
            or (not self._key and request.decision == "refused" and "[donegate]" in prompt)  # Gemini CLI is refused
        )

    def _on_stop(self) -> tuple[str, str, str]:
        """The decision, and what the agent and the user are told."""
        request, now = self.memory.request(), self.tree.name()
        if request is None or (request.key != self._key and not self._goes_on):
            request = self._session.new_request(self._key, self.tree.head())
            request.must_check = True
        said = self._event.get("last_assistant_message") or self._event.get("prompt_response", "")
        reply = said.removeprefix(request.said) if "prompt_response" in self._event and said != request.said else said
        always = re.search(r"always\W+(?!false)\w", (request.files[SETTINGS_FILE] or "").replace("\0", ""))
        if now == request.tree and not (
            request.decision or request.must_check or always or self._session.rewritten(request) or _claims(reply)
        ):
            outcome = "unchanged", "", ""
        else:
            from donegate.hooks.review import review

            outcome = review(self._session, request, now, reply)
        request.said, request.decision = said, "" if outcome[0] == "unchanged" else outcome[0]
        request.is_open = request.decision == "refused"
        self.memory.keep(request)  # before the answer: a refusal that can't be counted must not be given
        return outcome


def _claims(reply: str) -> bool:
    if not re.search(_HINT_OF_A_CLAIM, reply.replace("*", "").replace("`", "")):
        return False
    from donegate.trajectory.claims import claimed_checks

    return bool(claimed_checks(reply))


def _apology(error: BaseException) -> str:
    from donegate.text import printable

    cause = str(error) if isinstance(error, DonegateError | OSError) else repr(error)
    return printable(f"donegate did not check this work: {cause}")
