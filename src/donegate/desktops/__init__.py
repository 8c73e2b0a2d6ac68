"""Desktops that an agent drives by screen, mouse and keys."""

from donegate.desktops.getters import getter
from donegate.desktops.metrics import metric
from donegate.desktops.protocol import Action, Desktop, Observation
from donegate.desktops.scene import Scene
from donegate.sandboxes.protocol import Completed

__all__ = ["Action", "Completed", "Desktop", "Observation", "Scene", "getter", "metric"]
