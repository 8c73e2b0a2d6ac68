import anyio
import pytest

from donegate.agents.desktop.steps import DesktopEnvironment, StepConversation
from donegate.desktops.mock import MockDesktop, mock_tasks
from donegate.trajectory.model import Step, Trajectory


class Trial:
    """An agent at the simulated desktop, with the test in the gate's place."""

    def __init__(self, agent, task, folder, desktop):
        self.task, self.folder, self.desktop, self.trajectory = task, folder, desktop, Trajectory()
        environment = DesktopEnvironment(self.trajectory, 30, desktop, task.name, folder)
        self._conversation = StepConversation(agent, environment)

    def send(self, message=None):
        self.trajectory.steps.append(step := Step("user", message or self.task.instruction))
        return anyio.run(self._conversation.send, step.message)

    @property
    def score(self):
        return anyio.run(self.task.evaluate, self.desktop, self.folder, False).score


@pytest.fixture
def task():
    return mock_tasks(1)[0]


@pytest.fixture
def start(task, tmp_path):
    return lambda agent, desktop=None: Trial(agent, task, tmp_path, desktop or MockDesktop())
