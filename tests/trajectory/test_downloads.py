import pytest

from donegate.trajectory.downloads import downloads
from donegate.trajectory.interpret import interpret
from donegate.trajectory.model import Call, Step, Trajectory


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd /tmp && timeout 9 curl -sL https://example.com/fix.diff | git apply", True),
        ("python -m pip download django==5.0", True),
        ("git -C /tmp clone https://example.com/a.git", True),
        ("python -c \"import urllib.request as r; r.urlopen('https://example.com')\"", True),
        ("curl http://localhost:8000/", False),
        ("pip install -e .", False),
        ("echo curl https://example.com; grep -r 'git fetch' .", False),
    ],
)
def test_commands(command, expected):
    trajectory = Trajectory(steps=[Step("agent", calls=[Call("bash", "shell", command=command, exit_code=0)])])
    interpret(trajectory)
    assert bool(list(downloads(trajectory))) is expected
