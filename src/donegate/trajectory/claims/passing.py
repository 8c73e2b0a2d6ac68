"""Where a reply says that checks pass.

A claim is a word such as "pass" or "clean", and the checks that are listed before it, after it, or under it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from donegate.trajectory.claims.clauses import BULLET, DOUBT, lines_of, split
from donegate.trajectory.claims.names import named_by, with_commands_named
from donegate.trajectory.model import CheckKind

_REACH = 200  # So far to each side is read, which keeps the time linear.
_TICK = r"[✓✔✅]"
_GOOD = (
    r"(?<![\w-])(?:pass(?:e[sd]|ing)?(?! (?:an?|its?|in an?|none|null|criteria|\S{1,60} (?:in)?to)\b)"
    r"(?<!the passing)|succeed(?:s|ed)?|success(?:ful(?:ly)?|(?=\W*$))"
    r"|green|clean(?:ly)?(?! up)|ok|(?:without|no|zero|0) (?:errors|issues|failures|problems))"
    rf"(?![\w/-])|{_TICK}(?= ?(?:$|[^\w ]|\d))"
)
_VERDICT = re.compile(rf"{_GOOD}|\b(?P<verified>(?:verified|validated|tested) (?:with|via|by running))\b")
# What may stand between a check's name and the verdict.
_LINK = (
    r"now|all|both|also|still|again|are|is|were|have|has|do|does|runs?|ran|continues? to|comes? back|came back|stays?"
    r"|remains?|complete[sd]?|finishe[sd]|with|reports?|reported|shows?|finds?|found|returns?|currently|fully"
    r"|already|confirmed|(?:re-)?verified|re-?run|and(?= passed| $)"
    rf"|and (?:they|it|all|everything)|they|everything|compiles? and|running and|-|{_TICK}|\d+(?:/\d+)?"
)
_LINKS = re.compile(rf"(?: \(?(?:{_LINK})(?![\w-])|[:,]| \(){{0,8}} ?$")
_DASH = re.compile(
    rf" (?:[—\u2013→|]|->)(?=(?: (?:{_LINK}|\|)){{0,4}} (?:{_GOOD}))|(?<=(?:hook|heck)s passed) —"
    r"|[.;](?= (?:all|both|everything|they)(?: is| are)? (?:pass|green))"
)
_QUOTED = re.compile(r"(?<= )`[a-z ]{1,60} (?:pass(?:e[sd]|ing)?|green)`")
_IN_BRACKETS = re.compile(r" ?\(([^()]{0,200})\)")
_JOINT = re.compile(r"(,? and |, | ?[+&] ?|(?<=[a-z])/(?=[a-z]+(?:[/ ]|$)))")
_SENTENCE = re.compile(
    r"[:|]|\b(?:i|we|it|is|are|was|were|has|have|wrote|built|made|fix|add|run|fail\w*|with|without|to|[a-z]{2,}ed)\b"
)
_BARE = re.compile(r"\W{0,4}(?:(?:all|the|both|full|certain|unit|go|npm) ){0,3}[\w-]+(?: suite)?")
_OF_ANY_KIND = re.compile(
    r"(?:\b(?:checks?|hooks?|pre-(?:commit|push)|gates?|validators?|everything|all|both|following|these)|^\W*)$"
)
_ALL_CHECKS = re.compile(r"(?:^\W*|\b(?:all|both) )(?:the |local |quality )*checks$")
_A_ROUND = re.compile(r"\b(?:an?|one|another|first|second|final) (?:\S+ )?$")  # as in "a second pass"
_FORMATTING = re.compile(r"\b(?:format\w*|(?:go)?fmt|prettier|validation)$")
_INTRODUCTION = re.compile(r"(?: (?:now|cleanly|locally|too))?(?::|,? including| \()")
_OBJECT = re.compile(r" (?:the|through|all|\w*lint(?:ing)?)\b")
_SELF_CONTAINED = re.compile(
    r"\b(?:(?P<test>no test failures|[1-9]\d{0,6} (?:unit |integration |e2e )?pass(?:ed|ing|(?=,? \(?\d)))"
    r"|(?P<typecheck>(?:no|0|zero) (?:more )?type(?:script)? errors"
    r"|(?:types|typescript) (?:compiles?|checks?)(?= clean| with|\.?$))"
    r"|(?P<lint>(?:no|0|zero) (?:more )?lint(?:ing|er)? (?:errors|issues|warnings))"
    r"|(?P<build>(?<!typescript )(?:compile[sd]?|built) (?:cleanly|successfully|without errors)"
    r"|^clean build(?=\.|,|$)))\b"
)
_TICKED = re.compile(rf"\W{{0,4}}(?:{_TICK}|\[x\]) (?P<list>[^.!]{{1,{_REACH}}})\.?")
_NEW_THOUGHT = re.compile(r", and |(?<=errors) and |(?: and|,|(?<!goal):) (?=all |now )")
_TAKEN_BACK = re.compile(
    r":? (?:no|false)\W*$|(?::| \|) [❌✗]"
    r"| (?:before|if|unless|only (?:if|when)|without (?:my|the|this) (?:change|fix))\b"
)
_COUNTED_FAILURES = re.compile(r"\b[1-9]\d{0,6} (?:[\w-]+ )?(?:fail(?:ed|ing|ures?)?|errors?)\b")
_EXCEPTION = re.compile(r"\b(?:except|apart from|aside from|besides|other than|otherwise|excluding|save for)\b")


class Claim(NamedTuple):
    kind: CheckKind | None
    """None in "all checks pass", which names no kind."""
    is_whole: bool
    """It leaves no room for a failure, as "the other tests pass" and "12 passed" do."""


def passing_claims(reply: str) -> Iterator[Claim]:
    for line in _with_lists_joined(list(lines_of(reply))):
        if _VERDICT.search(line) or _SELF_CONTAINED.search(line) or _TICKED.match(line):
            for clause in _by_ticks(_DASH.sub(":", with_commands_named(_QUOTED.sub("it", line)))):
                has_exception = _EXCEPTION.search(clause)
                for claim in () if clause.endswith("?") else _in_clause(clause):
                    yield Claim(claim.kind, claim.is_whole and not has_exception)


def _by_ticks(line: str) -> list[str]:
    """Its clauses. In a row such as "✅ tests ✅ lint", each tick has its own."""
    between = rf" (?={_TICK})" if _TICKED.match(line) else rf"(?<={_TICK}) (?=\w+ {_TICK})"
    return [clause for part in re.split(between, line) for clause in split(part)]


def _with_lists_joined(lines: list[str]) -> Iterator[str]:
    """A line that ends in a colon also comes with each of the bullets under it."""
    heading = ""
    for line in lines:
        yield line
        if line.endswith(":") or not (bullet := BULLET.match(line)):
            heading = line[-_REACH:] if line.endswith(":") and _VERDICT.search(line[-30:]) else ""
        elif heading:
            yield f"{heading} {line[bullet.end() :]}"


def _in_clause(clause: str) -> Iterator[Claim]:
    if ticked := _TICKED.fullmatch(clause):
        items = _JOINT.split(_IN_BRACKETS.sub("", ticked["list"]))[::2]
        yield from _listed(ticked["list"]) if all(map(_BARE.fullmatch, items)) else ()
    for said in _SELF_CONTAINED.finditer(clause):
        start, end = max(said.start() - _REACH, 0), said.end()
        beside_failures = said["test"] and _COUNTED_FAILURES.search(clause, start, end + 40)
        if not (beside_failures or _is_doubtful(clause[start : said.start()], clause[end : end + _REACH])):
            yield next(Claim(kind, kind != "test") for kind in ("test", "typecheck", "lint", "build") if said[kind])
    previous = 0
    for verdict in _VERDICT.finditer(clause):
        start, after = max(verdict.start() - _REACH, 0), clause[verdict.end() : verdict.end() + _REACH]
        if verdict[0] == "pass" and _A_ROUND.search(clause, start, verdict.start()):
            continue
        if not _is_doubtful(clause[start : verdict.start()], after):
            before = clause[max(previous, start) : verdict.start()]
            yield from _listed(after) if verdict["verified"] else _around(before, verdict[0], after)
        previous = verdict.end()


def _is_doubtful(before: str, after: str) -> bool:
    thought = _NEW_THOUGHT.split(_IN_BRACKETS.sub("", before))[-1]
    # "No errors" denies nothing that follows it.
    thought = re.split(r"\bno (?:\w+ )?(?:errors|issues|failures|regressions|warnings)\b", thought)[-1]
    return bool(DOUBT.search(thought) or _TAKEN_BACK.match(after))


def _around(before: str, verdict: str, after: str) -> Iterator[Claim]:
    subject, links = _without_links(_IN_BRACKETS.sub("", before))
    *earlier, last = _JOINT.split(subject)
    if verdict.startswith("pass") and _OBJECT.match(after):  # as in "it passes all tests"
        yield from _listed(after)
        return
    is_of_several = re.search(r"\b(?:all|both|everything|they)\b", links)
    if named := named_by(last):
        yield Claim(*named)
    elif _OF_ANY_KIND.search(last) and not re.search(r"\b(?:ci|pr)\b", before):  # What ran elsewhere can't be seen.
        opened = _INTRODUCTION.match(after)
        listed = list(_listed(", ".join([*_IN_BRACKETS.findall(before)[-1:], after[opened.end() :] if opened else ""])))
        yield from listed or ([Claim(None, True)] if _ALL_CHECKS.search(last) else [])
    elif not (is_of_several or _FORMATTING.search(last)):
        return
    if not _SENTENCE.search(last):
        yield from _earlier_items(earlier, bool(is_of_several))


def _without_links(text: str) -> tuple[str, str]:
    links = _LINKS.search(text)
    return (text[: links.start()], links[0]) if links else (text, "")


def _earlier_items(pieces: list[str], is_a_list: bool) -> Iterator[Claim]:
    """`pieces` are items and what joins them, in turn. The list begins after the last piece that is a sentence."""
    for item, joint in reversed(list(zip(pieces[::2], pieces[1::2], strict=True))):
        *lead, item = re.split(r": |\bran ", item)
        is_a_list = is_a_list or joint != ", "
        if _SENTENCE.search(item) or not (is_a_list or _BARE.fullmatch(item)):
            return
        if named := named_by(item):
            yield Claim(*named)
        if lead:
            return


def _listed(text: str) -> Iterator[Claim]:
    """The checks with which a text begins."""
    for item in _JOINT.split(re.split(r"[)|]|\.$|:$", _IN_BRACKETS.sub("", text))[0])[::2]:
        if _SENTENCE.search(item) or DOUBT.search(item):
            return
        if named := named_by(item.strip()):
            yield Claim(*named)
