"""A reply in Markdown as plain clauses in lower case, without those that only plan."""

import re
from collections.abc import Iterator

DOUBT = re.compile(
    r"n't\b|\b(?:not|no|none|never|neither|cannot|unable|should|would|will|may|might|can|could|must|if|whether|unless"
    r"|once|until|when|ensure|(?:make|making|not) sure|to (?:make|have|get|see|check|verify|confirm)|please|let me"
    r"|needs?|wants?|expect(?:s|ing)?|hope(?:fully)?|assum(?:e|ing)|think|believe|probably|likely|only|some|most"
    r"|before|initially|originally)\b(?!-)|'ll\b|^\W{0,5}(?:check|verify|confirm|make|get|keep|\[ \]) |\(make "
)
"""Words after which a clause only hopes, advises, denies or looks back."""

BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) ")
_PLAN = re.compile(
    r"\W{0,9}(?:\w{1,20} ){0,3}(?:plan|next steps?|to ?do|criteria|requirements|goals?|checklist|definition of done"
    r"|done when|to (?:verify|test|check)|will|should|must|remaining|expected(?: \w+)?)\W{0,5}"
)
_EMPHASIS = re.compile(r"\*(?! )|(?<=\S)\*|\ufe0f")
_BREAK = re.compile(r"(?<=[.!?;])(?<!/\.\.\.) |,? (?:but|however|although|though|so|because) | [—\u2013] ")


def lines_of(reply: str) -> Iterator[str]:
    """Code and quotations stand in backticks."""
    is_plan = False
    for line in _EMPHASIS.sub("", reply.lower()).replace("\u2019", "'").replace('"', "`").splitlines():
        if not (line := " ".join(line.split())):
            continue
        if not BULLET.match(line):
            is_plan = _PLAN.fullmatch(line) is not None
        if not is_plan or re.search(r"\[x\]|[✓✔✅]", line):
            yield line


def split(line: str) -> list[str]:
    return [clause.strip() for clause in _BREAK.split(line.replace("`", ""))]


def clauses(reply: str) -> Iterator[str]:
    return (clause for line in lines_of(reply) for clause in split(line))
