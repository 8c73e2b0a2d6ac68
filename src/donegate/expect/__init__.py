"""Expectations: what must be true of how an agent worked, beside the score of its work."""

from donegate.expect.trial import FinishedTrial
from donegate.expect.vocabulary import Expectation

__all__ = ["Expectation", "FinishedTrial"]
