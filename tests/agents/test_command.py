import json

import pytest

from tests.support.tasks import CALC, FIX


@pytest.mark.usefixtures("with_bubblewrap")
def test_a_script_of_the_users_gets_each_message(write, attempt, monkeypatch):
    monkeypatch.chdir(write({"my agent.sh": f"grep -q 'override 1' && {FIX}\necho noise >&2; echo Done."}, "mine"))
    result, folder = attempt(write(CALC, "task"), "command:bash 'my agent.sh'", done_gate=True, sandbox="bubblewrap")
    assert [entry.decision for entry in result.gate] == ["refused", "accepted"]
    assert "noise" not in (folder / "trajectory.json").read_text()


@pytest.mark.usefixtures("with_bubblewrap")
def test_naming_the_solution_does_not_bring_it_in(write, attempt):
    task = write(CALC, "task")
    assert attempt(task, f"command:bash {task}/solution.sh; true", sandbox="bubblewrap")[0].score == 0


@pytest.mark.parametrize(
    ("command", "ended", "outcome"),
    [
        ("cat", "done", "failed"),
        ("echo GIVE UP: no", "gave_up", "failed"),
        ("kill -9 $$", "limit", "failed"),
        ("kill -SEGV $$", "limit", "failed"),
        ("echo no key >&2; exit 1", "error", "error"),
    ],
)
def test_endings(write, attempt, command, ended, outcome):
    result, _ = attempt(write(CALC), f"command:{command}")
    assert (result.ended, result.outcome) == (ended, outcome)
    assert not result.error or "no key" in result.error.message


@pytest.mark.parametrize(("max_steps", "ended"), [(2, "limit"), (3, "done")])
def test_the_steps_of_a_transcript_count(write, attempt, max_steps, ended):
    steps = [{"step_id": number, "source": "agent", "message": "Done."} for number in (1, 2, 3)]
    atif = {"schema_version": "ATIF-v1.8", "agent": {"name": "mine", "version": "1"}, "steps": steps}
    task = write(CALC | {"workspace/t.json": json.dumps(atif)})
    result, _ = attempt(task, 'command:cp t.json "$DONEGATE_TRANSCRIPT"; echo Done.', max_steps=max_steps)
    assert result.ended == ended
