import threading

import pytest

from donegate.judge import in_run
from donegate.runs import in_sandbox, trial
from donegate.sandboxes import by_commands
from donegate.trajectory import reconcile
from tests.support.tasks import calc

STEPS = {
    in_sandbox: ["reconcile"],
    in_run: ["restore", "findings_in_source", "admit_packages"],
    by_commands: ["unpacking"],
    trial: ["write_work"],
}


@pytest.mark.parametrize("work", ["seq 100 | xargs touch", "seq 300000 >big"])
def test_large_work_is_handled_outside_the_event_loop(attempt, write, script, monkeypatch, work):
    threads = {}
    for module, name in ((module, name) for module, names in STEPS.items() for name in names):

        def noting(*arguments, name=name, step=getattr(module, name)):  # noqa: B008
            threads[name] = threading.current_thread()
            return step(*arguments)

        monkeypatch.setattr(module, name, noting)
    assert attempt(write(calc('verify = "true"'), "task"), script(work))[0].outcome == "passed"
    assert len(threads) == 6 and threading.main_thread() not in threads.values()


def test_each_action_of_a_loop_is_looked_at_once_and_not_once_for_each_file(attempt, write, script, monkeypatch):
    looks = []
    monkeypatch.setattr(reconcile, "stash_verb", looks.append)
    work = "for i in $(seq 300); do echo $i >m$i.py; done"
    assert attempt(write(calc('verify = "true"'), "task"), script(work))[0].outcome == "passed"
    assert 0 < len(looks) < 1000
