"""Put the hook into an agent's settings for one project, and take it out again."""

from donegate.hooks.install.command import is_on_the_path
from donegate.hooks.install.settings import AgentSettings, seconds_allowed

__all__ = ["AgentSettings", "is_on_the_path", "seconds_allowed"]
