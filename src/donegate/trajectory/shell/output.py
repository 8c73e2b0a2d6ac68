"""A command's output, cleaned and searched only if something asks for it."""

from functools import cached_property

from donegate.runners.summaries import Closed, is_broken_off, plain, read_closings
from donegate.text import CUT_OFF
from donegate.trajectory.shell.launchers import without_prefixes
from donegate.trajectory.shell.runs import Invocation
from donegate.trajectory.shell.silence import is_heard_to_the_end


class Output:
    def __init__(self, raw: str) -> None:
        self.raw = raw

    @cached_property
    def with_prefixes(self) -> str:
        return plain(self.raw)

    @cached_property
    def text(self) -> str:
        return without_prefixes(self.with_prefixes)

    @cached_property
    def closings(self) -> list[Closed]:
        return read_closings(self.text)

    @cached_property
    def is_cut(self) -> bool:
        return is_broken_off(self.text)

    def may_lack_a_failure(self, closings: list[Closed], run: Invocation) -> bool:
        """A runner that passes line by line may have failed on a line that is missing."""
        lacks_its_end = self.raw.endswith(CUT_OFF) or (run.around.filtered and not is_heard_to_the_end(run, self.text))
        return lacks_its_end and any(closing.runner.passes_line_by_line for closing in closings)
