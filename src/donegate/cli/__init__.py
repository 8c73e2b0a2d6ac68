"""The `donegate` command. A subcommand's module is loaded only when it is called."""

import atexit
import gc
import io
import os
import sys

from donegate.cli.signals import INTERRUPTED, Signals
from donegate.errors import DonegateError, InputError

TYPE_CHECKING = False  # the hook must not pay for importing `typing`
if TYPE_CHECKING:
    from cyclopts import App

_COMMANDS = {
    "run": "Run an agent on tasks, and grade its work.",
    "mock": "Run an agent on a simulated desktop. It needs no set-up.",
    "live": "Run an agent on a real desktop: a guest of Windows Agent Arena or OSWorld.",
    "grade": "Grade finished patches against a dataset's tests.",
    "report": "Show a run's results, finished or not.",
    "compare": "Say whether one run is better or worse than another.",
    "history": "Show many runs in one table, by run or by week.",
    "audit": "Say what an agent did, from its transcripts.",
    "check": "Run the project's checks, or judge a branch and whether it is tested.",
    "hook": "Put the gate inside your coding agent.",
    "new": "Write a small working task to start from.",
    "inject": "Make error-recovery tasks by putting faults into a repository.",
    "validate": "Test whether tasks can tell right work from wrong.",
    "doctor": "Say what works on this machine, and how to mend the rest.",
    "cache": "List or prune the cached images and setups.",
}


def main(arguments: list[str] | None = None) -> int:
    signals = Signals()
    try:
        signals.listen()
        return _run(sys.argv[1:] if arguments is None else arguments)
    except BaseException:
        if signals.first_at is None:
            raise
        return _fail("interrupted", INTERRUPTED)  # a library may have turned the interruption into another error
    finally:
        signals.ignore() if arguments is None else signals.restore()


def _run(arguments: list[str]) -> int:
    # Loading makes many objects that last. Searching them for garbage, now and at the exit, is a third of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # An agent waits for this at every prompt and stop, and must never get a usage error's exit code.
    if arguments[:2] == ["hook", "run"] and arguments[-1] not in ("-h", "--help"):
        from donegate.hooks.run import main as run_hook

        return run_hook(arguments[2:])
    try:
        return _dispatch(arguments)
    except DonegateError as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 3)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:  # as in `donegate ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 3)


def commands() -> "App":
    from donegate.cli.options import new_app

    app = new_app(help="Find out whether an AI agent's work is really done.")
    for name, summary in _COMMANDS.items():
        app.command(f"donegate.cli.{name}:{name}", name=name, help=summary)
    return app


def _dispatch(arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a locale may lack a letter of a name or of an output
        sys.stdout.reconfigure(errors="backslashreplace")
    from donegate.cli.options import call

    return int(call(commands(), arguments) or 0)


def _fail(message: str, exit_code: int) -> int:
    from donegate.text import printable

    print(f"donegate: {printable(message)}", file=sys.stderr)
    return exit_code
