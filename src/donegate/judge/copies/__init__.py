"""Run another tree than the one in the user's checkout, in a copy that leads nowhere back to it."""

from donegate.judge.copies.copy import Copy, copy_of
from donegate.judge.copies.environments import lacks_environment

__all__ = ["Copy", "copy_of", "lacks_environment"]
