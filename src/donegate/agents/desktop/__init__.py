"""Agents that drive a desktop, one action at a time."""
