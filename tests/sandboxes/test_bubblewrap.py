import os
import socket
import sys
from pathlib import Path

import pytest

from donegate.sandboxes.bubblewrap.program import remedy
from donegate.tasks import SUITES
from tests.support.tasks import calc


@pytest.fixture
def look(with_bubblewrap, write, attempt):
    """What a command prints in an agent's sandbox."""

    def look(command, **options):
        task = write(calc('gate = "true"') | {"hidden/secret.txt": "42"}, "tools/share/task")
        _, folder = attempt(task, f"command:({command}) >seen 2>&1; true", sandbox="bubblewrap", **options)
        patch = (folder / "patch.diff").read_text().partition("@@\n")[2]
        return [line[1:] for line in patch.splitlines()]

    return look


def test_the_network_is_there_only_when_asked_for(look):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"exec 2>&-; (echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]}) && echo reached"
        assert look(command) == []
        assert look(command, agent_network=True) == ["reached"]


def test_home_and_task_stay_out_even_beside_programs(look, write, monkeypatch, tmp_path):
    write({".netrc": "", ".local/lib/x": "", ".local/share/keys": "", ".local/bin/tool": ""}, "home")
    write({"bin/tool": "", "lib/x": ""}, "tools")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{tmp_path}/home/.local/bin:{tmp_path}/tools/bin:{os.environ['PATH']}")
    found = look(f"cd {tmp_path}; find . -type f | sort")
    assert found == ["./home/.local/bin/tool", "./tools/bin/tool", "./tools/lib/x"]


def test_the_built_in_solutions_stay_out(look):
    assert look(f"cd {SUITES.parent}; find py.typed suites -type f", agent_folder=SUITES.parent) == ["py.typed"]


def test_the_hosts_programs_work_and_cannot_be_changed(look, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    writable = f"for d in / /usr /etc {sys.prefix}; do [ -w $d ] && echo $d; done"
    assert look(f"python -c 'import pytest, ssl; print(1)'; {writable}") == ["1"]


def test_the_remedy_for_apparmor(tmp_path):
    (switch := tmp_path / "switch").write_text("1\n")
    assert "profile bwrap /opt/bwrap flags=(unconfined) { userns, }" in remedy("/opt/bwrap", switch)
    assert "AppArmor" not in remedy("/opt/bwrap", tmp_path / "absent")


def test_the_pytest_beside_donegate_works_and_the_suites_stay_hidden(with_bubblewrap, write, attempt, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    task = write(calc(f'verify = ["pytest", "! ls {SUITES}/*"]'))
    result, _ = attempt(task, "reference", sandbox="bubblewrap")
    assert result.outcome == "passed", result.reason
