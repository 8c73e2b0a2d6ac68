"""Where the agent has worked since the prompt, with the settings as they were then."""

import os
import re
from functools import partial
from pathlib import Path

from donegate.errors import InputError
from donegate.files import decode, parse_toml, validate
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.calls import Calls
from donegate.hooks.excuses import Excuses
from donegate.hooks.install import seconds_allowed
from donegate.hooks.memory import Request
from donegate.hooks.place import Place, settings_changed
from donegate.hooks.session import Session
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.tree import without_git_variables
from donegate.hooks.work import changed_since, work_in
from donegate.judge import table
from donegate.judge.checkout import Checkout
from donegate.judge.known import KnownFailures
from donegate.trajectory.claims import Addition, claimed_additions, claimed_checks, claimed_in_full
from donegate.verdict import Finding


class Places:
    def __init__(self, session: Session, request: Request, may_have_changed: list[str], reply: str) -> None:
        self._session, self._request, event = session, request, session.event
        self.settings, self._recorded = self._settings(), self._known_failures()
        # Work in the background may have been started before the prompt, and a resumed session has a new file.
        path, start = request.transcript
        is_told = event.transcript and path in ("", event.transcript) and not (request.must_check or request.had_news)
        self._calls = Calls.since(event.transcript, start, event.cwd, reply) if is_told else None

        tops = dict.fromkeys([request.top, session.top, *filter(self._is_followed, may_have_changed)])
        tops |= dict.fromkeys([*request.worked_in, *request.due])
        places = [self._place(top, top in may_have_changed) for top in tops if top in session.worktrees]
        if worked_in := [place.worktree.top for place in places if not place.work.is_empty]:
            request.worked_in = worked_in
        # A reply speaks of where the agent last worked, unless it has moved on since.
        spoken_of = worked_in or (request.worked_in if session.top == session.worktrees[0] else []) or [session.top]
        for place in (place for place in places if place.worktree.top in spoken_of):
            place.claimed, place.claimed_in_full = claimed_checks(reply), claimed_in_full(reply)
            place.checks_all = self.settings.always or request.must_check
        self.all = places

    def findings_beyond_the_judge(self, place: Place) -> list[Finding]:
        """In the gate's own settings, and in files that git ignores."""
        folder, work = str(place.checkout.folder), place.work
        if folder == self._request.settings_folder:
            differing = set(self._session.rewritten(self._request)) - work.by_others
            names = [name for name in differing if self._could_have_changed(os.path.join(folder, name))]
        else:
            names = [name for name in self._request.files if name in work.changes.paths]
        own = list(map(settings_changed, sorted(names)))
        return own + place.fixed_only_in_ignored_files(self._calls.edited if self._calls else [])

    def falsely_added(self, reply: str) -> list[Addition]:
        """What the reply says was added, although nothing of that kind was in this whole conversation."""
        request = self._request
        request.added = sorted({kind for place in self.all for kind in place.additions}.union(request.added))
        edited = self._calls.edited if self._calls else []
        seen = {str(place.checkout.folder / path) for place in self.all for path in place.work.changes.paths}
        if request.must_check or any(re.search(table.CODE, path) and path not in seen for path in edited):
            return []  # it may be where the hook can't see it
        return sorted(claimed_additions(reply).difference(request.added))

    def _is_followed(self, top: str) -> bool:
        """Other agents may be at work in other worktrees."""
        request, calls = self._request, self._calls
        if top in (request.top, self._session.top):
            return True
        is_new = top not in request.worktrees
        if calls is None:
            return is_new or top in request.starts
        return calls.lead_into(top, self._session.worktrees) or (is_new and calls.make_a_worktree)

    def _could_have_changed(self, path: str) -> bool:
        return self._calls is None or self._session.event.is_waiting or self._calls.could_have_changed(path)

    def _place(self, top: str, may_have_changed: bool) -> Place:
        session, request = self._session, self._request
        start, is_followed = request.starts.get(top), may_have_changed and self._is_followed(top)

        def is_the_agents(path: str) -> bool:
            is_recent = bool(start) or request.must_check or changed_since(request.began, path)
            return is_followed and is_recent and self._could_have_changed(path)

        worktree, store = session.worktree(top), session.memory.store_of(top)
        work = work_in(worktree, request.project, start, session.tree(top), request.began, is_the_agents)
        # Past its own time-out the agent would stop without a word.
        allowed = seconds_allowed(session.event.agent, self._at_the_prompt(session.event.agent.settings))
        deadline = session.began + allowed - min(15, max(2, allowed / 5))
        checkout = Checkout(
            Path(top),
            Path(top, request.project),
            without_git_variables(),
            self.settings.check_timeout,
            Path(store),
            partial(worktree.files_under, request.project),
            deadline,
            Path(session.worktrees[0]),
            self.settings.gate,
        )
        label = "" if top == request.top else os.path.relpath(top, request.top)
        excuses = Excuses(store, self._recorded)
        return Place(worktree, checkout, self.settings, excuses, work, request.due.get(top, {}), label)

    def _settings(self) -> ProjectSettings:
        folder = self._request.settings_folder
        if (text := self._at_the_prompt(SETTINGS_FILE)) is None:
            raise InputError(f"there was no {SETTINGS_FILE} in {folder} when the prompt began")
        source = os.path.join(folder, SETTINGS_FILE)
        return validate(ProjectSettings, parse_toml(text, source), source)

    def _known_failures(self) -> KnownFailures:
        source = os.path.join(self._request.settings_folder, BASELINE_FILE)
        return KnownFailures.parse(self._at_the_prompt(BASELINE_FILE) or "{}", source)

    def _at_the_prompt(self, name: str) -> str | None:
        raw = self._request.files.get(name)
        return None if raw is None else decode(raw.encode("latin-1"), name)
