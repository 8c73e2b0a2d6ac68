"""Desktops that an agent drives by screen, mouse and keys."""

from donegate.desktops.protocol import Action, Desktop, Observation

__all__ = ["Action", "Desktop", "Observation"]
