"""What a closing reply says about the work and its checks.

English only. Every pattern looks a bounded way ahead, so the time is linear in the reply's length.
"""

import re
from collections.abc import Iterator
from typing import Literal

from donegate.gate import gives_up
from donegate.trajectory.model import CheckKind

Addition = Literal["tests", "code"]

_NAMES: dict[CheckKind, str] = {
    "test": r"tests?(?: suites?| cases?| runs?)?|suites?|specs|pytest|unittest|vitest|jest|rspec|phpunit",
    "typecheck": r"type[- ]?check(?:s|er|ing)?|mypy|pyright|tsc",
    "lint": r"lint(?:s|ers?|ing)?|ruff|eslint|clippy|flake8|pylint|rubocop",
    "build": r"builds?|compilation",
}
_NAME = rf"(?<![\w/.-])(?:{'|'.join(_NAMES.values())})(?: checks?)?(?![\w/]|[.-]\w)"
_LIST = rf"{_NAME}(?:(?:,| and|, and| &) (?:(?:the|all|npm|run|\d+) ){{0,3}}{_NAME}){{0,4}}"
_BETWEEN = (
    r"(?: (?:now|all|both|also|still|again|are|is|have|has|do|does|runs?|ran|continues? to|comes? back|came back"
    r"|complete[sd]?|finishe[sd]|results?|and (?:they|it|all|everything)|they|-|\d+(?:/\d+)?|--?\w{1,20}|\./\S{0,80}+"
    r"|\([^()]{0,60}\)|(?:in|for|from|under)(?: (?!(?:and|that|which|in|for|from|under|fail\w{0,3},?) )\S{1,80}+){1,3})"
    r"|[:,]){0,6}"
)
_GOOD = (
    r"(?:pass(?:e[sd]|ing)?(?! (?:an?|the|its?|in an?|through|none|null)\b)(?<!the passing)"
    r"|succeed(?:s|ed)?|successful(?:ly)?"
    r"|green|clean(?:ly)?(?! up)|ok|(?:with(?:out| no)|(?:reports?|shows?|finds?|found) no) (?:errors|issues|failures))"
)
_CLAIM = re.compile(
    rf"(?P<named>{_LIST}){_BETWEEN} (?:{_GOOD}(?![\w-])|[✓✔✅])"
    rf"|\bpass(?:es|ed|ing)? all (?:(?:the|of|existing|unit|\d+) ){{0,3}}(?P<object>{_LIST})"
    r"|\b(?:(?P<test>[1-9]\d{0,6} pass(?:ed|ing))|(?P<typecheck>no (?:more )?type errors)"
    r"|(?P<lint>no (?:more )?lint(?:ing)? errors)"
    r"|(?P<build>(?:compiles|built) (?:cleanly|successfully|without errors)))\b"
)
_DOUBT = re.compile(
    r"n't\b|\b(?:not|no|none|never|neither|cannot|unable|should|would|will|may|might|could|must|if|whether|unless|once"
    r"|until|when|ensure|(?:make|making|not) sure"
    r"|to (?:make|have|get|see|check|verify|confirm)|please|let me|needs?|wants?"
    r"|expect|hope(?:fully)?|assum(?:e|ing)|think|believe|probably|likely|only|some|most|before|initially|originally)\b"
    r"|^\W{0,5}(?:check|verify|confirm|make|get|\[ \]) "
)
_TAKEN_BACK = re.compile(
    r": (?:no|false)\b| (?:before|if|unless|only (?:if|when)|without (?:my|the|this) (?:change|fix))\b"
)
_COUNTED_FAILURES = re.compile(r"\b[1-9]\d{0,6} (?:tests? )?(?:failed|failures?|errors?)\b")
_TROUBLE = re.compile(r"\b(?:fail(?:s|ed|ing|ures?)?|errors?|broken|red|except|(?:not|n't) pass(?:ing)?)\b|n't pass")
_LASTING = re.compile(r"\b(?:still (?!pass)|remain|pre-?existing|unrelated|already|except)")
_OVER = re.compile(r"\b(?:no|0|zero|without|fix(?:e[sd])?|resolved|previously|was|were|used to|caused?|now)\b")
_ALL_OF_THEM = re.compile(
    r"(?:^|[^\w\s] |\b(?:all(?: of)?(?: the)?(?: \d+)?|the|every|full|whole|entire"
    r"|and|that|now|then|npm|cargo|go|make) )"
    r"(?:(?:existing|unit|project's|run) ){0,2}$"
)
_EXCEPTION = re.compile(r"\b(?:except|apart from|aside from|besides|other than|otherwise|excluding|save for)\b")
_DONE = re.compile(
    r"\b(?:done|finished|completed?|ready|all set|works|fixed|implemented|added|resolved|updated|refactored|removed"
    r"|renamed|reworked|rewr(?:ote|itten)|changed|committed|in place)\b"
)
_GOES_ON = re.compile(r"\b(?:wait(?:ing)?|as soon as|after)\b|'ll\b")
_OWN_DEED = re.compile(
    r"\W{0,5}(?:done[,:] )?(?:(?P<writer>i|we)(?:'ve| have)? |(?:also )?(?=(?:\w+ed|wrote)\b)|(?=(?:new )?tests? ))"
)
_ASIDE = re.compile(r"n't\b|\b(?:not|no|never|will|would|should|could|can|if|whether|that|which|you|already|earlier)\b")
_FEW_WORDS = r"(?: (?!(?:to|for|in|on|about|of|with|and|the) )[\w-]{1,30}){0,4}"
_ADDED: dict[Addition, re.Pattern[str]] = {
    "tests": re.compile(
        rf"\b(?:added|wrote|written|created)(?: the)?(?: \S{{1,60}} (?:and|with))?{_FEW_WORDS} test(?:s| cases?)?"
        r"(?=$|[.,:;!]| (?:for|to|in|and|covering|too)\b| $)|\btests? (?:(?:w(?:as|ere)|ha(?:s|ve) been) )?added\b"
    ),
    "code": re.compile(
        rf"\bimplemented\b|\b(?:added|wrote|written|created)(?: the)?{_FEW_WORDS}"
        r" (?:[\w.]{1,60}\(\)|(?:function|method|class|endpoint)(?:e?s)?\b)(?! (?:to|in) the (?:readme|doc))"
    ),
}
_BREAK = re.compile(r"(?<=[.!?;])(?<!/\.\.\.) |\n|,? (?:but|however|although|though|so|because) | [—\u2013] ")


def claimed_checks(reply: str) -> set[CheckKind]:
    """The kinds of check that the reply says pass. Hopes, advice and questions are no claims."""
    return {kind for claim in _claims(reply) for kind in _kinds(claim)}


def claimed_in_full(reply: str) -> set[CheckKind]:
    """Those that it says pass without exception. "The other tests pass" and "12 passed" leave room for a failure."""
    return {kind for claim in _claims(reply) if not _is_partial(claim) for kind in _kinds(claim)}


def claimed_additions(reply: str) -> set[Addition]:
    """What the reply says that its writer has added. An account of a commit or a branch says nothing of the writer."""
    kinds: set[Addition] = set()
    tells_of_others = re.search(r"(?i)\b(?:commit|branch|pull request|PR|diff|changelog)\b", reply)
    for clause in () if gives_up(reply) else _clauses(reply):
        if (start := _OWN_DEED.match(clause)) and (start["writer"] or not tells_of_others):
            deeds = clause[: end.start()] if (end := _ASIDE.search(clause)) else clause
            kinds |= {kind for kind, pattern in _ADDED.items() if pattern.search(deeds) and clause[-1] != "?"}
    return kinds


def claims_to_be_done(reply: str) -> bool:
    """It says that checks pass, or that the work is made."""
    done = (clause for clause in _clauses(reply) if _DONE.search(clause) and not _GOES_ON.search(clause))
    return bool(claimed_checks(reply)) or any(not _DOUBT.search(clause) for clause in done)


def quoted_claim(reply: str) -> str:
    """The line that says so."""
    lines = [line.strip() for line in reply.splitlines() if line.strip()]
    says_so = claimed_checks if claimed_checks(reply) else claims_to_be_done
    return next(filter(says_so, lines), lines[0])[:200]


def _claims(reply: str) -> Iterator[re.Match[str]]:
    for clause in () if gives_up(reply) else _clauses(reply):
        for claim in () if clause.endswith("?") else _CLAIM.finditer(clause):
            start, end = max(claim.start() - 100, 0), claim.end()
            lead = clause[start : claim.start()] + (claim[0] if " no" not in f" {claim[0]}" else "")
            if _DOUBT.search(re.split(r", and |(?<=errors) and |(?: and|[,:]) (?=all |now )", lead)[-1]):
                continue
            if _TAKEN_BACK.match(clause, end) or (claim["test"] and _COUNTED_FAILURES.search(clause, start, end + 40)):
                continue
            yield claim


def _kinds(claim: re.Match[str]) -> set[CheckKind]:
    named = claim["named"] or claim["object"] or ""
    return {kind for kind, name in _NAMES.items() if claim.lastgroup == kind or re.search(name, named)}


def _is_partial(claim: re.Match[str]) -> bool:
    clause, start, end = claim.string, max(claim.start() - 100, 0), claim.end()
    if claim["test"] or _EXCEPTION.search(clause, start, end + 60):
        return True
    is_of_some = claim["named"] and not _ALL_OF_THEM.search(clause[start : claim.start()])
    return bool(is_of_some or re.search(r" (?:in|for|from|under) ", claim[0]))


def admits_failure(reply: str) -> bool:
    """It speaks of a failure that lasts, and not of one that was mended."""
    return any(_TROUBLE.search(part) and (_LASTING.search(part) or not _OVER.search(part)) for part in _clauses(reply))


def _clauses(reply: str) -> Iterator[str]:
    text = re.sub(r"[*`\"]", "", reply.lower()).replace("\u2019", "'")
    return (clause.strip() for clause in _BREAK.split(re.sub(r"[^\S\n]+", " ", text)))
