"""What a log alone tells, without any report."""

from donegate.runners import RUNNERS
from donegate.runners.recording import Recording
from donegate.runners.summaries import plain, read_closings, together


def roll_call(output):
    return Recording(RUNNERS.names()).read(output, b"", "/testbed")


def failures_in(output):
    call = roll_call(output)
    return [*(case.printed or case.name for case in call.failed), *call.complaints] if call else []


def summary_of(output):
    return together([closing.summary for closing in read_closings(plain(output))])
