"""A stop at which there may be something to check: may the agent stop, and what are it and the user told?"""

from donegate.gate import Gate, gives_up, has_line, object_to
from donegate.hooks import messages
from donegate.hooks.memory import Request
from donegate.hooks.place import Place
from donegate.hooks.places import Places
from donegate.hooks.session import Session
from donegate.judge.additions import nothing_added
from donegate.text import counted, printable
from donegate.trajectory.claims import claims_to_be_done

Answer = tuple[str, str, str]
"""The decision, and what the agent and the user are told."""


def review(session: Session, request: Request, may_have_changed: list[str], reply: str) -> Answer:
    """It keeps count in `request`."""
    return _Review(session, request, Places(session, request, may_have_changed, reply), reply).answer()


class _Review:
    def __init__(self, session: Session, request: Request, places: Places, reply: str) -> None:
        self._session, self._request, self._places, self._reply = session, request, places, reply
        self._settings, self._falsely_added = places.settings, places.falsely_added(reply)
        self._gives_up, self._leaves_failing = gives_up(reply), has_line(messages.LEFT_FAILING, reply)
        self._may_refuse = self._settings.mode == "block" and request.overrides < self._settings.max_overrides

    def answer(self) -> Answer:
        event, request = self._session.event, self._request
        is_an_end = self._gives_up or self._leaves_failing or claims_to_be_done(self._reply)
        if event.is_planning or (event.is_waiting and not is_an_end):
            return self._postponed()
        self._hear()
        decision, to_agent, to_user = self._decide()
        request.due = {place.worktree.top: due for place in self._places.all if (due := place.due())}
        request.is_open = bool(to_agent)
        if decision != "unchanged":
            self._session.memory.count(event.agent.name, request, decision)
        return "refused" if to_agent else decision, printable(to_agent), printable(to_user)

    def _postponed(self) -> Answer:
        """Such a stop is no "done"."""
        has_worked = not all(place.work.is_empty for place in self._places.all)
        self._request.is_open = has_worked or self._session.event.is_waiting
        why = "it is planning" if self._session.event.is_planning else "its work goes on in the background"
        due = [ages for checks in self._request.due.values() for ages in checks.values()]
        notes = [f"the agent's changes are not checked yet, since {why}" if has_worked else "", messages.reminder(due)]
        return "waiting", "", printable(_receipt("", "; ".join(filter(None, notes))))

    def _hear(self) -> None:
        request, places = self._request, self._places.all
        trees = " ".join(place.work.submitted.name for place in places)
        # A test may fail when it is run alone, so a part of the checks never has the last word.
        may_hurry = self._may_refuse and request.hurried != trees and not self._gives_up
        for place in places:
            if place.hear(not self._leaves_failing and (may_hurry or not place.is_called_done)):
                request.hurried = trees

    def _decide(self) -> Answer:
        request, places = self._request, self._places.all
        heard = [(place, outcome) for place in places for outcome in place.outcomes]
        leaves_failing = self._leaves_failing and any(outcome.ages for _, outcome in heard)
        if leaves_failing and not any(place.contradicts_the_claim(outcome) for place, outcome in heard):
            for place, outcome in heard:
                place.excuses.give(outcome)
            return self._let_go("left_failing", "the agent left failures")
        if self._gives_up and heard:
            return self._let_go("gave_up", "the agent gave up")

        gate = Gate(self._settings.max_overrides, overrides=request.overrides)
        ruling = gate.review(messages.verdict_on(places))
        is_refused = ruling.refused and self._may_refuse
        # While checks fail, the work will change again, so other trees are not run for it yet.
        findings, doubts = self._findings(with_runs=not is_refused)
        unasked = [line for line in findings if line not in request.asked]
        objections = [nothing_added(kind) for kind in self._falsely_added]
        objections += [] if is_refused else self._wanted_proofs()
        if is_refused or ((unasked or objections) and self._may_refuse):
            request.overrides, request.asked = request.overrides + 1, request.asked + unasked
            if is_refused:
                refusal = [ruling.message, *objections, messages.OFFER]
            else:
                refusal = [object_to(gate, ruling.score, objections).message] if objections else []
            to_agent = "\n\n".join([*refusal, *([messages.question(unasked)] if unasked else [])])
            return "refused" if refusal else "questioned", to_agent, _told_of(unasked)
        if self._settings.mode == "warn" and (unasked or objections or ruling.decision in ("refused", "exhausted")):
            return self._let_go("warned", "this would have been sent back", (findings, doubts))
        if objections and ruling.decision != "exhausted":
            return self._let_go("exhausted", "no refusals are left", (findings, doubts))
        decision, headline = {
            "accepted": ("accepted", ""),
            "unverified": ("unverified", "the work is unverified"),
            "exhausted": ("exhausted", f"checks still fail after {counted(request.overrides, 'refusal')}"),
        }[ruling.decision]
        if not any(place.is_called_done for place in places):
            decision, headline = "unchanged", "nothing was changed" if heard else ""
        return self._let_go(decision, headline, (findings, doubts))

    def _let_go(self, decision: str, headline: str, found: tuple[list[str], list[str]] | None = None) -> Answer:
        findings, doubts = found or self._findings(with_runs=True)
        proofs = [messages.proof_of(place) for place in self._proved]
        untrue = [f"the reply says that {kind} came with the work, and none did" for kind in self._falsely_added]
        details = [messages.receipt(self._places.all), *proofs, *untrue, *doubts]
        receipt = _receipt(headline, "; ".join(filter(None, details)))
        return decision, "", "\n".join(filter(None, [receipt, _told_of(findings)]))

    @property
    def _proved(self) -> list[Place]:
        """Where a proof is made. Work that fails needs none."""
        places = [place for place in self._places.all if self._settings.proves and not place.work.is_empty]
        return [place for place in places if not any(map(place.refusable, place.outcomes))]

    def _wanted_proofs(self) -> list[str]:
        if self._settings.proof != "require":
            return []
        requests = (place.proof.request(self._reply, was_asked=self._request.asked_for_proof) for place in self._proved)
        wanted = list(filter(None, requests))
        self._request.asked_for_proof |= bool(wanted)
        return wanted

    def _findings(self, *, with_runs: bool) -> tuple[list[str], list[str]]:
        """A line for each, and what kept some from being looked for."""
        lines, doubts = [], []
        for place in self._places.all:
            found = self._places.findings_beyond_the_judge(place)
            if not place.work.is_empty:
                in_runs, doubt = place.weakening.seen_in_runs() if with_runs else ([], "")
                found += place.weakening.seen_in_files() + in_runs
                doubts += [doubt] if doubt else []
            lines += [messages.line_for(place, finding) for finding in found]
        return lines, doubts


def _receipt(headline: str, details: str) -> str:
    return ": ".join(filter(None, ["donegate", headline, details])) if headline or details else ""


def _told_of(findings: list[str]) -> str:
    return f"donegate: the agent changed what checks its work:\n{messages.bullets(findings)}" if findings else ""
