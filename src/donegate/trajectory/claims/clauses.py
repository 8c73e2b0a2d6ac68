"""A reply in Markdown as plain clauses in lower case, without those that only plan."""

import re
from collections.abc import Iterator

DOUBT = re.compile(
    r"n't\b|\b(?:not|no|none|never|neither|cannot|unable|should|would|will|may|might|can(?! confirm)|could|must|if"
    r"|whether|unless|once|until|when|ensure|(?:make|making|not) sure|to (?:make|have|get|see|check|verify|confirm)"
    r"|please|let me|nothing is|getting|trying|(?:you|they) said|and confirm|(?<![/.,])0 tests?(?! fail)"
    r"|needs?|wants?|expect(?:s|ing)?|hope(?:fully)?|assum(?:e|ing)|think|believe|probably|likely|only|some|most"
    r"|before|initially|originally)\b(?!-)|'ll\b|^\W{0,5}(?:check|verify|confirm|make|get|keep|goal:|\[ \]) "
    r"|\(make |^\W{0,3}[❌✗]"
)
"""Words after which a clause only hopes, advises, denies or looks back."""

BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) ")
_PLAN = re.compile(
    r"\W{0,9}(?:\w{1,20} ){0,3}(?:plan|next steps?|to ?do|criteria|requirements|goals?|checklist|definition of done"
    r"|done when|to (?:verify|test|check)|will|should|must|remaining|expected(?: \w+)?)\W{0,5}"
    r"|.{0,100}(?:make sure|ensure|(?:\bnot|n't)(?: yet)? \w+|should \w+|my plan\b.{0,30})(?: that)?:"
)
_TICKED_OFF = re.compile(r"\[x\]|[✓✔✅]|\b[1-9]\d* tests pass")
_EMPHASIS = re.compile(r"\*(?! )|(?<=\S)\*|\ufe0f")
_BREAK = re.compile(r"(?<=[.!?;])(?<!/\.\.\.) |,? (?:but|however|although|though|so|because) | [—\u2013] ")


def lines_of(reply: str) -> Iterator[str]:
    """Code and quotations stand in backticks."""
    is_plan = is_fenced = False
    for line in _EMPHASIS.sub("", reply.lower()).replace("\u2019", "'").replace('"', "`").splitlines():
        if not (line := " ".join(line.split())):
            continue
        if line.startswith("```"):
            is_fenced = not is_fenced
        elif not (BULLET.match(line) or is_fenced):
            is_plan = _PLAN.fullmatch(line) is not None
        if not is_plan or (_TICKED_OFF.search(line) and not is_fenced):
            yield line


def split(line: str) -> list[str]:
    return [clause.strip() for clause in _BREAK.split(line.replace("`", ""))]


def clauses(reply: str) -> Iterator[str]:
    return (clause for line in lines_of(reply) for clause in split(line))
