"""A trial: an episode in which we let an agent work, and send it the instruction, the follow-ups and each refusal."""

import inspect
import re
import secrets
import traceback
from dataclasses import dataclass
from pathlib import Path

from donegate.agents import imported
from donegate.agents.environment import TRIAL_PLACEHOLDER, OutOfSteps
from donegate.agents.protocol import Conversation, Stop
from donegate.errors import AgentError, ModelError, Outage, ProgramModelError, UnusableWork
from donegate.runs.assignment import Attempt
from donegate.runs.folder import write_work
from donegate.runs.referee import GatedAssignment, Referee
from donegate.runs.workplace import Workplace
from donegate.sandboxes.heavy import off_the_loop

_LONGEST_SILENCE = 300


@dataclass(frozen=True, kw_only=True)
class AgentAssignment(GatedAssignment):
    def agent_files(self) -> dict[str, str]:
        return imported.files_of(self.agent_name)

    async def attempt(self, number: int, folder: Path, agent_version: str) -> Attempt:
        referee = Referee(self, number)
        referee.trajectory.version = agent_version
        if TRIAL_PLACEHOLDER in (self.settings.base_url or ""):
            # A trial that is tried again must not go on with the conversation that a gateway has kept.
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", self.name)
            referee.trajectory.trial_id = referee.result.trial_id = f"{name}-{number}-{secrets.token_hex(4)}"
        await Trial(referee).run(folder)
        work = referee.first_changes, referee.changes
        await off_the_loop(lambda: write_work(folder, referee.trajectory, *work), *work)
        ends_the_run = isinstance(referee.outage, Outage) and referee.outage.ends_the_run
        return Attempt(referee.result, ends_the_run, api_failed=isinstance(referee.outage, ProgramModelError))


@dataclass
class Trial:
    referee: Referee
    _conversation: Conversation | None = None

    async def run(self, folder: Path) -> None:
        referee = self.referee
        with referee.recording_errors():
            async with referee.open(folder) as workplace:
                message: str | None = referee.instruction
                while message is not None:
                    message = await referee.hear(await self._send(message, workplace), workplace)

    async def _send(self, message: str, workplace: Workplace) -> Stop:
        """One turn of the agent, within what is left of the trial's steps and time."""
        referee, environment, stop = self.referee, workplace.environment, Stop(ended="limit")
        if referee.has_budget:
            referee.tell(message)
            with environment.clock.running(referee.seconds_left, referee.most_waiting) as turn:
                try:
                    stop = await self._let_agent_work(message, workplace)
                except AgentError:
                    if not environment.ended_by:  # or it is what the agent made of that
                        await environment.refuse_if_wrecked()
                        raise
            referee.seconds_left = environment.clock.seconds_left
            if isinstance(environment.ended_by, OutOfSteps):
                return Stop(ended="limit")
            if environment.ended_by:
                raise environment.ended_by
            if turn.cancelled_caught and environment.unanswered:
                raise environment.unanswered
            if turn.cancelled_caught and environment.silence > min(_LONGEST_SILENCE, referee.timeout / 2):
                raise ModelError(f"the time ran out while the model gave no answer for {environment.silence:.0f} s")
        return stop

    async def _let_agent_work(self, message: str, workplace: Workplace) -> Stop:
        try:
            self._conversation = self._conversation or workplace.start_agent()
            answer = self._conversation.send(message)
            stop: object = await answer if inspect.isawaitable(answer) else answer
        except OutOfSteps:
            return Stop(ended="limit")
        except (Outage, UnusableWork):
            raise
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise AgentError(f"{type(error).__name__}: {error} ({place.filename}:{place.lineno})") from error
        stop = Stop(stop) if isinstance(stop, str) else stop
        if not isinstance(stop, Stop):
            raise AgentError(f"send() must return a Stop or the reply's text, not {stop!r}")
        if stop.ended == "error":
            raise AgentError(stop.reply or "the agent broke")
        return stop
