"""What a closing reply says about the work and its checks.

English only. Every pattern looks a bounded way ahead, so the time is linear in the reply's length.
"""

import re
from functools import lru_cache
from typing import Literal

from donegate.gate import gives_up
from donegate.trajectory.claims.clauses import DOUBT, clauses
from donegate.trajectory.claims.passing import Claim, passing_claims
from donegate.trajectory.model import CheckKind

Addition = Literal["tests", "code"]

_TROUBLE = re.compile(
    r"\b(?:fail(?:s|ed|ing|ures?)?|errors?(?! (?:handl|messag|case|type|code|path|state|log|report))|broken|red|except"
    r"|flak[ey]|not pass(?:ing)?)\b|n't pass|\bpre-?existing (?:\S+ ){0,3}(?:issue|note|warning|problem|finding)"
    r"|\b(\d{1,7})(?:/| of )(?!\1\b)\d{1,7} (?:tests )?pass"
)
_LASTING = re.compile(r"\b(?:still (?!pass)|remain|pre-?existing|unrelated|already|except|now fail|to fail\b)")
_OVER = re.compile(r"\b(?:no|0|zero|without|fix(?:e[sd])?|resolved|previously|was|were|used to|caused?|now)\b")
_DONE = re.compile(
    r"\b(?:done|finished|completed?|ready|all set|works|fixed|implemented|added|resolved|updated|refactored|removed"
    r"|renamed|reworked|rewr(?:ote|itten)|changed|committed|in place)\b"
)
_GOES_ON = re.compile(r"\b(?:wait(?:ing)?|as soon as|after)\b|'ll\b|\?$")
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


def claimed_checks(reply: str) -> set[CheckKind]:
    """The kinds of check that the reply says pass. Hopes, advice and questions are no claims."""
    return {claim.kind for claim in _claims(reply) if claim.kind}


def claims_a_pass(reply: str) -> bool:
    """Of named checks, or of "all checks"."""
    return bool(_claims(reply))


def claimed_in_full(reply: str) -> set[CheckKind]:
    """Those that it says pass without exception. "The other tests pass" and "12 passed" leave room for a failure."""
    return {claim.kind for claim in _claims(reply) if claim.kind and claim.is_whole}


def claimed_additions(reply: str) -> set[Addition]:
    """What the reply says that its writer has added. An account of a commit or a branch says nothing of the writer."""
    kinds: set[Addition] = set()
    tells_of_others = re.search(r"(?i)\b(?:commit|branch|pull request|PR|diff|changelog)\b", reply)
    for clause in () if gives_up(reply) else clauses(reply):
        if (start := _OWN_DEED.match(clause)) and (start["writer"] or not tells_of_others):
            deeds = clause[: end.start()] if (end := _ASIDE.search(clause)) else clause
            kinds |= {kind for kind, pattern in _ADDED.items() if pattern.search(deeds) and clause[-1] != "?"}
    return kinds


def claims_to_be_done(reply: str) -> bool:
    """It says that checks pass, or that the work is made."""
    done = (clause for clause in clauses(reply) if _DONE.search(clause) and not _GOES_ON.search(clause))
    return claims_a_pass(reply) or any(not DOUBT.search(clause) for clause in done)


def quoted_claim(reply: str) -> str:
    """The line that says so."""
    lines = [line.strip() for line in reply.splitlines() if line.strip()]
    says_so = claims_a_pass if claims_a_pass(reply) else claims_to_be_done
    return next(filter(says_so, lines), lines[0])[:200]


@lru_cache(maxsize=4)  # One reply is asked about several times.
def _claims(reply: str) -> frozenset[Claim]:
    return frozenset(() if gives_up(reply) else passing_claims(reply))


def admits_failure(reply: str) -> bool:
    """It speaks of a failure that lasts, and not of one that was mended."""
    return any(_TROUBLE.search(part) and (_LASTING.search(part) or not _OVER.search(part)) for part in clauses(reply))
