"""Runs, shown to people and to programs."""
