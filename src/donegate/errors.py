"""Every error that donegate raises. Foreign errors are translated into these at the edge."""


class DonegateError(Exception):
    """The root of the tree. The message is meant for a person and needs no traceback."""


class InputError(DonegateError, ValueError):
    """A file, option or argument is wrong. Commands end with exit code 2."""


class UnsupportedTask(InputError):
    """The task is sound, but needs something that donegate lacks."""


class Outage(DonegateError):
    """Something that is not the agent's work broke, so the trial is neither a pass nor a failure."""

    cause = "other"

    @property
    def ends_the_run(self) -> bool:
        """Every later trial would end the same way."""
        return False


class SetupError(Outage):
    """A task's `setup` failed."""

    cause = "setup"


class SandboxError(Outage):
    """A sandbox could not be started, or died by itself."""

    cause = "sandbox"


class Pruned(SandboxError):
    """A baseline was taken out of the cache, and has to be prepared anew."""


class DesktopError(Outage):
    """A desktop could not be reached, or did not do as it was asked."""

    cause = "desktop"


class ImpossibleAction(DesktopError):
    """Such as a key that does not exist. That is the agent's mistake, so it is told and goes on."""


class DeadDesktop(DesktopError):
    """It failed its probe, as it would for every later trial."""

    @property
    def ends_the_run(self) -> bool:
        return True


class ModelError(Outage):
    """The model's API could not be reached, or kept refusing."""

    cause = "model"


class QuotaUsedUp(ModelError):
    @property
    def ends_the_run(self) -> bool:
        return True


class ProgramModelError(ModelError):
    """An agent program gave up on its API. It can't be made to go on, so the trial begins anew."""


class AgentError(Outage):
    """The agent's own program crashed."""

    cause = "agent"


class CheckError(Outage):
    """The checks could not run, or gave no number."""

    cause = "check"


class UnusableWork(DonegateError):
    """The agent left something that cannot be copied for checking. That is a failure, not an outage."""

    def __init__(self, message: str, kind: str = "unusable_work") -> None:
        super().__init__(message)
        self.kind = kind


class OverLimit(UnusableWork):
    """The agent, or its work under the checks, used up more than a sandbox may."""


class Wrecked(OverLimit):
    """It has left its sandbox unable to run commands."""

    def __init__(self, sign: str) -> None:
        super().__init__(f"the sandbox was wrecked: {sign}", "wrecked_sandbox")
