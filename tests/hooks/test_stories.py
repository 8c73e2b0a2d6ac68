"""The acceptance script's conversations."""

import subprocess
import sys

from tests.support import shared


def test_every_conversation_is_right():
    command = [sys.executable, "-B", shared("acceptance/hook_stories.py"), shared("corpus/hooks/stories.toml")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
