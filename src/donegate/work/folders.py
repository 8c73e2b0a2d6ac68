"""Folders in a workspace that hold no work of the agent's own."""

CACHE_NAMES = (".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis")
DEPENDENCY_NAMES = (".venv", "node_modules", "site-packages", ".tox", ".nox", ".eggs")
