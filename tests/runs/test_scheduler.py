import json
import signal
import sys
import time

import pytest

import donegate
from tests.support.processes import eventually, running, unique_sleep
from tests.support.tasks import CALC, calc


def stamps(out):
    return {path.parent: path.stat().st_mtime_ns for path in out.glob("*/*/result.json")}


def test_errors_stay_outside_the_rates_and_are_tried_again(write, tmp_path):
    write(CALC, "tasks/sound")
    write(calc(f'setup = "test -e {tmp_path}/mended"', 'gate = "false"'), "tasks/shaky")
    options = {"out": tmp_path / "out", "sandbox": "local", "trials": 2}
    summary = donegate.run(tmp_path / "tasks", "reference", **options).summary
    assert (summary.trials, summary.errors, summary.pass_rate, summary.exit_code) == (4, 2, 1, 3)

    before = stamps(tmp_path / "out")
    (tmp_path / "mended").touch()
    summary = donegate.run(tmp_path / "tasks", "reference", jobs=1, **options).summary
    assert (summary.trials, summary.errors, summary.pass_rate, summary.exit_code) == (4, 0, 0.5, 1)
    redone = {folder.parent.name for folder, stamp in stamps(tmp_path / "out").items() if stamp != before[folder]}
    assert redone == {"shaky"}


@pytest.mark.parametrize(
    ("change", "options", "complaint"),
    [
        ({"workspace/calc.py": ""}, {}, "were changed, added or left out: task"),
        ({"hidden/new": ""}, {}, "were changed"),
        ({}, {"done_gate": True}, "--done-gate was False and is now True"),
        ({}, {"agent": "reference"}, "--agent was noop and is now reference"),
    ],
)
def test_a_different_run_is_refused(write, tmp_path, change, options, complaint):
    usual = {"agent": "noop", "out": tmp_path / "out", "sandbox": "local"}
    donegate.run(write(CALC, "task"), **usual)
    before = stamps(tmp_path / "out")
    with pytest.raises(donegate.InputError, match=complaint):
        donegate.run(write(change, "task"), **usual | options)
    assert stamps(tmp_path / "out") == before


def test_a_folder_with_other_files_is_left_alone(write):
    with pytest.raises(donegate.InputError, match="holds other files"):
        donegate.run(write(CALC, "task"), "noop", out=write({"task/1/mine": ""}, "out"), sandbox="local")


@pytest.mark.usefixtures("with_bubblewrap")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_run_keeps_its_trials_and_leaves_no_process(write, cli, tmp_path, how):
    sleep, lever = unique_sleep(), write({"hang": ""}, "lever")
    write(calc('gate = "true"') | {"solution.sh": "true"}, "tasks/a")
    write(
        calc('gate = "true"') | {"solution.sh": f"[ -e {lever}/hang ] && {{ setsid {sleep} & wait; }}"},
        "tasks/b",
    )
    command = (
        "run",
        "tasks",
        "--agent=reference",
        "--jobs=1",
        "--out=out",
        "--json",
        f"--agent-folder={lever}",
    )
    (scratch := tmp_path / "scratch").mkdir()
    earlier = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # or under `nohup` it would be ignored
    process = cli(*command, wait=False, env={"TMPDIR": str(scratch)})
    signal.signal(signal.SIGHUP, earlier)
    with process:
        eventually(lambda: running(sleep))
        assert "another donegate is running" in cli(*command).stderr
        for _ in range(20):
            process.send_signal(how)
            time.sleep(0.002)
        assert "Traceback" not in process.communicate()[1]
    eventually(lambda: not running(sleep), seconds=10)
    assert how == signal.SIGKILL or (process.returncode, list(scratch.iterdir())) == (130, [])
    finished = stamps(tmp_path / "out")
    assert [folder.parent.name for folder in finished] == ["a"]

    (lever / "hang").unlink()
    assert json.loads(cli(*command).stdout)["summary"]["passed"] == 2
    assert finished.items() < stamps(tmp_path / "out").items()


def test_runs_side_by_side_share_one_setup(write, cli, tmp_path):
    write(calc(f'setup = "sleep 1; echo ran >>{tmp_path}/count"', 'gate = "true"'), "task")
    processes = [cli("run", "task", "--agent=noop", "--sandbox=local", "--trials=2", wait=False) for _ in range(3)]
    assert [process.communicate() and process.returncode for process in processes] == [0, 0, 0]
    assert (tmp_path / "count").read_text() == "ran\n"


@pytest.mark.anyio
async def test_it_can_be_called_where_a_loop_is_running(write, attempt):
    assert attempt(write(CALC), "reference")[0].outcome == "passed"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"executor": "slurm"}, "--executor must be local or ray, not 'slurm'"),
        ({"ray_address": "auto"}, "--ray-address needs --executor ray"),
        ({"executor": "ray"}, "needs Ray: install donegate with its extra `ray`"),
    ],
)
def test_an_executor_that_cannot_be_had_is_refused_before_the_run(write, tmp_path, monkeypatch, options, complaint):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(donegate.InputError, match=complaint):
        donegate.run(write(CALC, "task"), "noop", out=tmp_path / "out", sandbox="local", **options)
    assert not (tmp_path / "out").exists()


def test_a_run_on_one_machine_never_imports_ray(write, cli):
    done = cli("run", write(CALC, "task"), "--agent=reference", "--sandbox=local", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "anyio" in imported, "ray" in imported) == (0, True, False)
