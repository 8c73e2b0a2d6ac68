"""When a command's exit code says that its output tells nothing about the desktop."""

import signal

NOT_STARTED = (126, 127, 9009)
"""How sh and cmd say that they could not start a program."""
_SIGNALS = (signal.SIGINT, signal.SIGABRT, signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM)
"""A shell reports these as 128 more. SIGPIPE is ordinary in a pipeline, and git has a use of its own for 129."""


def no_answer(exit_code: int | None) -> str | None:
    """Why not, in words that follow the command."""
    if exit_code in NOT_STARTED:
        return f"could not be started (exit code {exit_code})"
    if exit_code and (exit_code < 0 or exit_code - 128 in _SIGNALS):
        return f"was killed (exit code {exit_code})"
    return None
