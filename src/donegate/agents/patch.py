"""A finished patch as an agent, so that grading one goes through the same loop as everything else."""

from dataclasses import dataclass

from donegate.agents.protocol import Conversation, Environment, Stop
from donegate.errors import SandboxError, UnusableWork
from donegate.text import shorten


@dataclass(frozen=True)
class PatchAgent:
    applying: str
    """Bash that applies the patch."""

    def start(self, environment: Environment) -> Conversation:
        return _Conversation(environment, self.applying)


@dataclass
class _Conversation:
    environment: Environment
    applying: str

    async def send(self, message: str) -> Stop:
        sandbox = self.environment.sandbox
        done = await sandbox.run(self.applying)
        if done.exit_code == 0:
            return Stop("The patch is applied.")
        if (repository := await sandbox.run("git rev-parse HEAD")).exit_code != 0:
            raise SandboxError(f"there is no git repository in {sandbox.workdir}: {repository.output.strip()}")
        raise UnusableWork(f"the patch does not apply\n{shorten(done.output.strip(), 2000)}", "patch_not_applied")
