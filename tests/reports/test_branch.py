"""What a pull request's reviewer is shown."""

from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from donegate.judge import branch as model
from donegate.judge.check import Check
from donegate.judge.proof.model import Proof, Untested
from donegate.reports.branch import annotations, as_markdown, for_the_terminal
from donegate.verdict import Finding

PASSED = model.Checked(Check(run="pytest"), True, "`pytest` passed.")
UNPROVEN = Proof("unproven", ("test_tax",), (Untested("shop.py", 12, "tip"),))
BRANCH = model.Branch("main", "a" * 40, "app", (PASSED,), model.Tests(3, new=("test_tax",)), (), UNPROVEN)
MARKUP = "<img src=x> [a](b) **c** `d`\n# e\r::error::f \x1b[2J"
HOSTILE = replace(
    BRANCH,
    base=MARKUP,
    checks=(replace(PASSED, passed=False, detail=MARKUP, output=MARKUP),),
    tests=model.Tests(1, new=(MARKUP,)),
    findings=(Finding("test_changed", MARKUP, MARKUP),),
    proof=Proof("unproven", (MARKUP,), (Untested(MARKUP, 1, MARKUP),)),
    notes=(MARKUP,),
)


def as_html(branch, strict=False):
    return MarkdownIt().render(as_markdown(branch, strict))


@pytest.mark.parametrize(("strict", "outcome"), [(False, "passed"), (True, "failed")])
def test_the_summary_begins_with_the_verdict(strict, outcome):
    page = as_html(BRANCH, strict)
    assert page.startswith(f"<h3>donegate: {outcome}, the change is unproven</h3>")
    assert "<li>app/shop.py:12 tip</li>" in page


@pytest.mark.parametrize(("strict", "level"), [(False, "warning"), (True, "error")])
def test_an_untested_function_is_annotated_at_its_line(strict, level):
    wanted = f"::{level} file=app/shop.py,line=12,title=donegate::No test notices if tip is emptied.\n"
    assert annotations(BRANCH, strict) == wanted


def test_the_authors_text_stays_text():
    page = as_html(HOSTILE)
    assert "&lt;img" in page
    assert [tag for tag in ("<img", "<a ", "<strong>c", "<code", "<h1") if tag in page] == []
    assert [line.count("::", 0, line.index("title=")) for line in annotations(HOSTILE, False).splitlines()] == [1, 1, 1]
    assert "\x1b" not in "".join(line.plain for line in for_the_terminal(HOSTILE, False))
