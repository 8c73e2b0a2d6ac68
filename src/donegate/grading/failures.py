"""The names of the failing tests in a check's output, whichever runner printed it."""

from donegate.grading.summaries import read_summary


def failing_tests(output: str) -> list[str]:
    return read_summary(output).failing
