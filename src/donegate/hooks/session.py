"""One conversation of an agent, in one repository and its worktrees."""

import os
import re
import time

from donegate.errors import InputError
from donegate.hooks import BASELINE_FILE, SETTINGS_FILE
from donegate.hooks.agents import Event
from donegate.hooks.memory import Memory, Request
from donegate.hooks.tree import Worktree, text_in, top_of, worktrees_beside


class Session:
    def __init__(self, event: Event) -> None:
        self.event, self.began = event, time.monotonic()
        self.top, self._project, self.memory = _locate(event)  # `top` is the worktree in which the agent stands
        self.worktrees = worktrees_beside(self.top)
        self._trees: dict[str, str] = {}

    def worktree(self, top: str) -> Worktree:
        return Worktree(top, self.memory.index_of(top))

    def tree(self, top: str) -> str:
        """The name of a worktree's content at this event."""
        if top not in self._trees:
            self._trees[top] = self.worktree(top).name(refresh=self.event.kind == "prompt")
        return self._trees[top]

    def new_request(self, last: Request | None) -> Request:
        request = Request()
        request.keys, request.top, request.project = [self.event.key], self.top, self._project
        request.worktrees, request.is_off = self.worktrees, bool(self.memory.off_until())
        # A worktree lacks the settings if they are not committed.
        folders = [os.path.normpath(os.path.join(top, self._project)) for top in (self.top, self.worktrees[0])]
        request.settings_folder = next((one for one in folders if os.path.isfile(f"{one}/{SETTINGS_FILE}")), folders[0])
        request.files = self._files(request.settings_folder)
        if last:
            request.added = last.added
            request.worked_in = [top for top in last.worked_in if top in self.worktrees]
            request.due = {top: due for top, due in last.due.items() if top in self.worktrees}
        return request

    def mark_the_start(self, request: Request, last: Request | None) -> None:
        """Work that was interrupted, or went on in the background, is judged with the next."""
        if last and last.is_open and (last.must_check or self.may_have_changed(last)):
            for name in ("began", "starts", "worktrees", "transcript", "had_news", "must_check", "asked"):
                setattr(request, name, getattr(last, name))
            return
        if os.path.isfile(path := self.event.transcript):
            request.transcript = path, os.path.getsize(path)
        for top in {self.top, *request.worked_in}:
            request.starts[top] = self.tree(top), self.worktree(top).moves()

    def may_have_changed(self, request: Request) -> list[str]:
        """The worktrees that the agent may have worked in. It is quick, and errs towards too many."""
        known = [top for top in self.worktrees if top in request.starts]
        changed = [top for top in known if self.tree(top) != request.starts[top][0]]
        if not (others := [top for top in self.worktrees if top not in known]):
            return changed
        told = text_in(*request.transcript) if request.transcript[0] else text_in(self.event.transcript)
        told = (told or "").replace(os.fsencode(self.top).decode("latin-1"), "")

        def is_named(top: str) -> bool:
            name = os.path.basename(top)
            return not name.isascii() or bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", told))

        return changed + [top for top in others if top == self.top or top not in request.worktrees or is_named(top)]

    def rewritten(self, request: Request) -> list[str]:
        """The gate's own files that are no longer as they were at the prompt, whether git ignores them or not."""
        return [name for name, text in self._files(request.settings_folder).items() if text != request.files.get(name)]

    def _files(self, folder: str) -> dict[str, str | None]:
        names = SETTINGS_FILE, BASELINE_FILE, self.event.agent.settings
        return {name: text_in(os.path.join(folder, name)) for name in names}


def project_of(folder: str) -> str | None:
    """The nearest folder with a donegate.toml, up to the top of the repository."""
    while not os.path.isfile(os.path.join(folder, SETTINGS_FILE)):
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def memory_of(top: str, session: str = "") -> Memory:
    return Memory(worktrees_beside(top)[0], session)


def _locate(event: Event) -> tuple[str, str, Memory]:
    """The worktree and the project's path in it. The agent may have left the project, or removed its settings."""
    folders = [os.path.realpath(folder) for folder in (event.cwd, event.home) if folder]
    tops = {folder: top for folder in folders if (top := top_of(folder))}
    memories = {top: memory_of(top, f"{event.agent.name} {event.session}") for top in tops.values()}
    for top, memory in memories.items():
        if request := memory.request():
            return top, request.project, memory
    for folder, top in tops.items():
        for one in (top, worktrees_beside(top)[0]):
            if project := project_of(one + folder.removeprefix(top)):
                return top, os.path.relpath(project, one), memories[top]
    if folders[0] not in tops:
        raise InputError(f"{folders[0]} is not in a git repository, so it can't tell what changed")
    raise InputError(f"there is no {SETTINGS_FILE} in {folders[0]} or above; `donegate hook install` writes one")
