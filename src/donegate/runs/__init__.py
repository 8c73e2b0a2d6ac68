"""Trials: the loop, the scheduling, and the run folder."""
