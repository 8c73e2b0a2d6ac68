"""`donegate hook run AGENT`. Whatever goes wrong, the agent may stop and the user is told."""

import json
import re
import sys
import time

from donegate.errors import DonegateError, InputError
from donegate.hooks import SETTINGS_FILE
from donegate.hooks.agents import AGENTS, Event, event_of
from donegate.hooks.memory import Request
from donegate.hooks.session import Session

# Every claim has one of these in it. Without one, the patterns that tell need not be loaded.
_HINT_OF_A_CLAIM = (
    r"(?is)\b(pass|succe|green|clean|ok\b|(no|without|zero|0)\b.{0,20}(errors|issues|failures|problems|warnings))"
    r"|[✓✔✅]|\[x\]|\b(verified|validated|tested|compile|types|added|wrote|written|created|implemented)"
)


def main(arguments: list[str]) -> int:
    """Always 0: to the agents, 2 means "keep going"."""
    agent = AGENTS.get("".join(arguments[:1]), AGENTS["claude-code"])
    try:
        if arguments != [agent.name]:
            raise InputError(f"`hook run` takes one of {', '.join(AGENTS)} and nothing else, not {arguments}")
        event = event_of(agent, sys.stdin.buffer.read())
        agent = event.agent
        to_agent, to_user = ("", "") if event.kind == "ignored" else Hook(event).answer()
    except (Exception, KeyboardInterrupt) as error:
        to_agent, to_user = "", _apology(error)
        print(to_user, file=sys.stderr)
    print(json.dumps(agent.answer(to_agent, to_user)))
    return 0


class Hook:
    def __init__(self, event: Event) -> None:
        self._event, self._session = event, Session(event)
        self._memory = self._session.memory

    def answer(self) -> tuple[str, str]:
        """What the agent and the user are told."""
        name = self._event.agent.name
        if self._event.kind == "prompt":
            self._on_prompt()
            self._memory.log(name, "prompt")
            return "", ""
        try:
            decision, to_agent, to_user = self._on_stop()
        except Exception as error:
            decision, to_agent, to_user = "unverified", "", _apology(error)
        self._memory.log(name, "stop", decision, to_agent or to_user)
        return to_agent, to_user

    def _on_prompt(self) -> None:
        last = self._memory.request()
        if last is None:
            self._memory.forget_the_old()
        if last and self._is_part_of(last):
            request = last
            request.keys.append(self._event.key)
            request.had_news |= self._event.is_news
        else:
            request = self._session.new_request(last)
            self._session.mark_the_start(request, last)
        self._memory.keep(request)

    def _is_part_of(self, request: Request) -> bool:
        """Not all that agents announce as a prompt is a new request. Taking it for one would reset the cap."""
        event = self._event
        is_our_refusal = request.decision == "refused" and "[donegate]" in event.prompt and not event.key
        return event.is_news or is_our_refusal or (bool(event.key) and event.key in request.keys)

    def _on_stop(self) -> tuple[str, str, str]:
        """The decision, and what the agent and the user are told."""
        event, request = self._event, self._memory.request()
        if request is None or (event.key not in request.keys and not event.goes_on):
            request = self._session.new_request(request)
            request.must_check = True
        reply = event.reply
        if event.repeats_replies and reply != request.said:
            reply = reply.removeprefix(request.said)
        changed = self._session.may_have_changed(request)
        if request.is_off and (until := self._memory.off_until()):
            notice = f"donegate is off until {time.strftime('%a %H:%M', time.localtime(until))}; nothing was checked."
            request.is_open, outcome = False, ("off", "", notice if changed else "")
        elif changed or self._has_a_reason_to_look(request, reply):
            from donegate.hooks.review import review

            outcome = review(self._session, request, changed, reply)
        else:
            request.is_open, outcome = event.is_waiting, ("unchanged", "", "")
        request.said, request.decision = event.reply, outcome[0]
        self._memory.keep(request)  # before the answer: a refusal that can't be counted must not be given
        return outcome

    def _has_a_reason_to_look(self, request: Request, reply: str) -> bool:
        always = re.search(r"(?m)^\W*always\W+(?!false)\w", (request.files[SETTINGS_FILE] or "").replace("\0", ""))
        return bool(request.due or request.must_check or always or self._session.rewritten(request) or _claims(reply))


def _claims(reply: str) -> bool:
    if not re.search(_HINT_OF_A_CLAIM, reply.replace("*", "").replace("`", "")):
        return False
    from donegate.trajectory.claims import claimed_additions, claimed_checks

    return bool(claimed_checks(reply) or claimed_additions(reply))


def _apology(error: BaseException) -> str:
    from donegate.text import printable

    cause = str(error) if isinstance(error, DonegateError | OSError) else repr(error)
    return printable(f"donegate did not check this work: {cause}")
