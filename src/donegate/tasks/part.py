"""Which part of a benchmark a run has. A part's score can be far from that of the whole."""

from pydantic import BaseModel


class Share(BaseModel):
    folder: str
    tasks: int
    of: int


class Part(BaseModel):
    tasks: int
    of: int
    """The tasks of the whole benchmark, or else those that were given."""
    is_indexed: bool
    """The benchmark's index was found, and says what the whole is."""
    not_supported: int
    folders: list[Share]
    give_up_rate: float | None
    """What an agent that always gives up would score on the part: its share of infeasible tasks."""
    give_up_rate_of_all: float
