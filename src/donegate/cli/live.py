"""`donegate live`."""

import sys
from contextlib import nullcontext, redirect_stdout
from json import dumps
from pathlib import Path
from typing import Annotated, cast

from cyclopts import Parameter

from donegate.agents.imported import import_maker, import_module
from donegate.cli.progress import conclude, name_left_out, work
from donegate.desktops.adapter import Adapter
from donegate.desktops.benchmark.process import Benchmark
from donegate.desktops.guest import Guest
from donegate.desktops.protocol import Desktop
from donegate.errors import InputError
from donegate.reports.gradable import Gradable
from donegate.runs.folder import new_folder_name
from donegate.runs.on_desktop import Pool
from donegate.runs.plan_desktop import plan_desktop
from donegate.runs.scheduler import Scheduler
from donegate.runs.settings import Settings, TrialSettings
from donegate.tasks.desktop import load_desktop_tasks
from donegate.tasks.desktop.index import part_of
from donegate.text import printable


def live(
    *tasks: str,
    server: tuple[str, ...] = (),
    agent: str | None = None,
    list_: Annotated[bool, Parameter(name="--list")] = False,
    reset_command: str | None = None,
    no_reset: bool = False,
    boot_timeout: float = 420,
    evaluators: str | None = None,
    check_timeout: float = 300,
    evaluate_url: str | None = None,
    plugin: tuple[str, ...] = (),
    client_password: str = "password",
    out: Path | None = None,
    json: bool = False,
    options: Annotated[TrialSettings | None, Parameter(name="*")] = None,
) -> int:
    """Run an agent on a real desktop: a guest of Windows Agent Arena or OSWorld.

    Parameters
    ----------
    tasks
        The benchmark's task files, or folders of them. Their set-up commands run on the guest.
    server
        The guest's URL, or python:MODULE:NAME for an adapter of your own. Repeat it to run trials side by side.
    agent
        builtin, python:MODULE:NAME, the URL of an agent, script:FILE or noop.
    list_
        Say which tasks can be graded and gated, and what the others lack. This needs no guest and no agent.
    reset_command
        Restores the guest before each trial. It runs here, with the guest's URL in $DONEGATE_SERVER.
    no_reset
        Go without, although a solved task then stays solved.
    boot_timeout
        Seconds for the reset command, and again for the guest to answer after it.
    evaluators
        The Python that has the benchmark's own code, for the steps, getters and metrics that donegate lacks.
    check_timeout
        Seconds for one step, getter or metric of that code.
    evaluate_url
        A server with POST /evaluate, for tasks whose getters or metrics donegate lacks.
    plugin
        A Python module that registers getters and metrics of your own; may be repeated.
    client_password
        The guest's password, for OSWorld's set-up commands.
    out
        The run's folder; by default a new one under donegate-runs. The same command again resumes it.
    json
        Print the summary and every trial as one JSON object.
    """
    settings = Settings(**vars(options or TrialSettings()))
    if not tasks:
        raise InputError("name at least one task file, or a folder of them")
    if not list_:
        _check_run_options(server, agent, reset_command, no_reset, evaluate_url)
    for flag, seconds in (("--boot-timeout", boot_timeout), ("--check-timeout", check_timeout)):
        if not seconds > 0:
            raise InputError(f"{flag} must be above 0, not {seconds}")
    with redirect_stdout(sys.stderr):
        for module in plugin:
            import_module(module, f"--plugin {module}")
    with nullcontext() if evaluators is None else Benchmark(evaluators, check_timeout) as benchmark:
        loaded, left_out = load_desktop_tasks(
            tasks, benchmark=benchmark, evaluate_url=evaluate_url, client_password=client_password
        )
        part = part_of(tasks, loaded)
        if list_:
            return _list(Gradable(loaded, left_out, part, settings.done_gate_side_effects), json)
        name_left_out(left_out)
        if not loaded:
            raise InputError("none of the tasks can be graded; see --evaluators, --evaluate-url and --plugin")
        with redirect_stdout(sys.stderr):
            desktops = {name: _desktop(name) for name in (one.rstrip("/") for one in server)}
            pool = Pool(desktops, reset_command, boot_timeout)
            assignments = plan_desktop(loaded, agent or "", settings, "live desktop", pool.lend)
            with Scheduler.open(assignments, settings, out or new_folder_name(), len(desktops), part=part) as scheduler:
                work(scheduler)
    return conclude(scheduler.run, json, {"left_out": left_out})


def _check_run_options(
    servers: tuple[str, ...], agent: str | None, reset_command: str | None, no_reset: bool, evaluate_url: str | None
) -> None:
    if not servers or not agent:
        raise InputError("a run needs both --server and --agent; only --list goes without")
    if bool(reset_command) == no_reset:
        raise InputError(
            "a solved task stays solved: pass either --reset-command CMD to restore the guest, or --no-reset"
        )
    if evaluate_url and len(set(servers)) > 1:
        raise InputError("--evaluate-url looks at one guest, so it can't go with several --server")


def _list(gradable: Gradable, as_json: bool) -> int:
    print(dumps(gradable.as_json()) if as_json else printable("\n".join(gradable.lines())))
    return 0


def _desktop(name: str) -> Desktop:
    if not name.startswith("python:"):
        return Guest(name)
    return cast(Desktop, Adapter(import_maker(name.removeprefix("python:"), "observe", "--server")()))
