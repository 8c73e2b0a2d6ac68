import subprocess

import psutil

from donegate.sandboxes.processes import MARK, Census
from tests.support.processes import eventually, running, unique_sleep


def test_a_process_is_known_by_its_parent_its_session_or_its_mark_and_is_read_only_once(monkeypatch):
    sleep = unique_sleep()
    script = f"env -i setsid {sleep} & (env -i {sleep} &); (setsid {sleep} &); read _"
    options = {"stdin": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(["sh", "-c", script], env={MARK: sleep, "PATH": "/usr/bin:/bin"}, **options) as shell:
        eventually(lambda: len(running(sleep)) == 3)
        sleepers, pids, census = set(running(sleep)), psutil.pids(), Census()
        census.add(pids)
        for process in sleepers:
            process.kill()
        monkeypatch.setattr(psutil.Process, "environ", None)
        census.add(process.pid for process in sleepers)
        assert sleepers < census.of(shell.pid, sleep)
        assert psutil.Process() not in census.of(shell.pid, sleep)
