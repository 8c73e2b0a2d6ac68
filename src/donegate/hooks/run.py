"""`donegate hook run AGENT`. Whatever goes wrong, the agent may stop and the user is told."""

import json
import os
import re
import sys
import time

from donegate.errors import DonegateError, InputError
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.agents import AGENTS, HookedAgent
from donegate.hooks.memory import Memory, Turn
from donegate.hooks.tree import Tree, top_of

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
        self.agent, self.began = agent, time.monotonic()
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
        self.top, self._project, self.memory = _locate(self._event.get("cwd", "."), f"{agent.name} {session}")
        self.tree = Tree(self.top, self.memory.folder)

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
        last = self.memory.turn()
        if last is None:
            self.memory.forget_the_old()
        if last and self._is_part_of(last):
            turn = last
            turn.key = last.key if "agent_id" in self._event else self._key
        else:
            turn = self._new_turn(self.tree.name(refresh=True))
            # After an interruption, what the agent has changed so far is yet to be checked.
            turn.must_check = bool(last and last.is_open and (last.must_check or last.tree != turn.tree))
        self.memory.keep(turn)

    def _is_part_of(self, turn: Turn) -> bool:
        """Not all that agents announce as a prompt is a new request. Taking it for one would reset the cap."""
        prompt = self._event.get("prompt", "")
        return (
            (bool(self._key) and self._key == turn.key)  # typed while the agent works
            or "agent_id" in self._event  # Codex instructs a sub-agent
            or prompt.startswith("<task-notification>")  # Claude Code hears from work in the background
            or (not self._key and turn.decision == "refused" and "[donegate]" in prompt)  # Gemini CLI is refused
        )

    def _on_stop(self) -> tuple[str, str, str]:
        """The decision, and what the agent and the user are told."""
        turn, now = self.memory.turn(), self.tree.name()
        if turn is None or (turn.key != self._key and not self._goes_on):
            turn = self._new_turn(self.tree.head())
            turn.must_check = True
        said = self._event.get("last_assistant_message") or self._event.get("prompt_response", "")
        reply = said.removeprefix(turn.said) if "prompt_response" in self._event and said != turn.said else said
        always = re.search(r"always\W+(?!false)\w", (turn.files[SETTINGS_FILE] or "").replace("\0", ""))
        if now == turn.tree and not (
            turn.decision or turn.must_check or always or self.rewritten(turn) or _claims(reply)
        ):
            outcome = "unchanged", "", ""
        else:
            from donegate.hooks.review import review

            outcome = review(self, turn, now, reply)
        turn.said, turn.decision = said, "" if outcome[0] == "unchanged" else outcome[0]
        turn.is_open = turn.decision == "refused"
        self.memory.keep(turn)  # before the answer: a refusal that can't be counted must not be given
        return outcome

    def _new_turn(self, tree: str) -> Turn:
        return Turn(self._key, self._project, tree, self._files(self._project))

    def _files(self, project: str) -> dict[str, str | None]:
        return {
            name: _text(os.path.join(project, name)) for name in (SETTINGS_FILE, BASELINE_FILE, self.agent.settings)
        }

    def rewritten(self, turn: Turn) -> list[str]:
        """The gate's own files that are no longer as they were at the prompt, whether git ignores them or not."""
        return [name for name, text in self._files(turn.project).items() if text != turn.files.get(name)]


def project_of(folder: str) -> str | None:
    """The nearest folder with a donegate.toml, up to the top of the repository."""
    while not os.path.isfile(os.path.join(folder, SETTINGS_FILE)):
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def _locate(cwd: str, session: str) -> tuple[str, str, Memory]:
    """The agent may have left the project's folder, or removed its settings."""
    homes = (os.environ.get(name) for name in ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"))
    folders = [os.path.realpath(folder) for folder in (cwd, *homes) if folder]
    for folder in folders:
        if top := top_of(folder):
            memory = Memory(top, session)
            if project := turn.project if (turn := memory.turn()) else project_of(folder):
                return top, project, memory
    if not top_of(folders[0]):
        raise InputError(f"{folders[0]} is not in a git repository, so it can't tell what changed")
    raise InputError(f"there is no {SETTINGS_FILE} in {folders[0]} or above; `donegate hook install` writes one")


def _claims(reply: str) -> bool:
    if not re.search(_HINT_OF_A_CLAIM, reply.replace("*", "").replace("`", "")):
        return False
    from donegate.trajectory.claims import claimed_checks

    return bool(claimed_checks(reply))


def _text(path: str) -> str | None:
    """Byte for byte. It is decoded only if it is needed."""
    try:
        with open(path, "rb") as file:
            return file.read().decode("latin-1")
    except OSError:
        return None


def _apology(error: BaseException) -> str:
    from donegate.text import printable

    cause = str(error) if isinstance(error, DonegateError | OSError) else repr(error)
    return printable(f"donegate did not check this work: {cause}")
