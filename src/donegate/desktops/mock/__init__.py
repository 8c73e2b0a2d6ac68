"""A simulated settings window and tasks on it, to try the gate with no set-up."""

from donegate.desktops.mock.desktop import MockDesktop
from donegate.desktops.mock.tasks import MockTask, mock_tasks

__all__ = ["MockDesktop", "MockTask", "mock_tasks"]
