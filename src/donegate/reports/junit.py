"""JUnit XML: a test case for each trial, written one at a time."""

from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax.saxutils import quoteattr

from donegate.reports import words
from donegate.reports.figures import Figures
from donegate.runs.result import Result
from donegate.text import printable, shorten


def write_junit(figures: Figures, stream: TextIO) -> None:
    summary, run = figures.summary, figures.run
    # A run that broke off must not look green.
    broken = bool(figures.unfinished)
    counts = f'tests="{summary.trials + broken}" failures="{summary.failed}" errors="{summary.errors + broken}"'
    name = quoteattr(printable(run.label or "donegate"))
    stream.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites {counts}>\n')
    stream.write(f'<testsuite name={name} {counts} skipped="0" time="{figures.seconds:.3f}">\n')
    for result in run.results():
        stream.write(tostring(_case(result), encoding="unicode") + "\n")
    if broken:
        case = Element("testcase", classname="donegate", name="the run is finished")
        SubElement(case, "error", message=printable(" ".join(words.warnings(figures))))
        stream.write(tostring(case, encoding="unicode") + "\n")
    stream.write("</testsuite>\n</testsuites>\n")


def _case(result: Result) -> Element:
    task = printable(result.task)
    case = Element("testcase", classname=task, name=f"{task} #{result.trial}", time=f"{result.seconds:.3f}")
    if result.outcome != "passed":
        text = printable(shorten("\n".join(result.complaints()), 10_000)) or f"It ended as {result.ended}."
        tag = "error" if result.outcome == "error" else "failure"
        SubElement(case, tag, message=text.partition("\n")[0][:300]).text = text
    return case
