"""What a check leads to, through package scripts, make rules and shell scripts. Nothing is run to find out."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import dropwhile, takewhile

from donegate.judge import table
from donegate.judge.check import Check
from donegate.sandboxes.protocol import Sandbox
from donegate.trajectory.model import Action
from donegate.trajectory.shell.checks import runner_of
from donegate.trajectory.shell.effects import IDLE
from donegate.trajectory.shell.runs import Invocation
from donegate.trajectory.shell.walk import Walk
from donegate.trajectory.shell.words import from_first_operand, operands, option, program
from donegate.work.folders import DEPENDENCY_NAMES

Read = Callable[[str], bytes | None]
"""A file's content by its path in the workspace, or None if there is no such file."""

_SHELLS = ("bash", "sh", "zsh", "dash", "source", ".")
_INTERPRETERS = ("python", "node", "tsx", "ruby", "php", "perl")
_NAMES_SETTINGS = ("-c", "--config", "--config-file", "--rcfile", "-p", "--project", "-r", "--require", "--import")
_MOST_SCRIPTS = 20
_LONGEST_SCRIPT = 100_000


@dataclass(frozen=True)
class Step:
    """One program that a check starts."""

    action: Action
    cwd: str
    script: str | None = None
    """The file of the workspace that it runs."""
    is_leaf: bool = True
    """Otherwise it only leads to other steps, as `npm test` does."""
    checks: bool = False
    """It tests, lints or checks types, or one of the steps that it leads to does."""
    starts_checks: bool = False
    """Its script does, as the script's text shows."""
    is_inverted: bool = False
    """The check passes only if this step fails."""
    is_weighed: bool = False
    """The check looks at this step's exit code or output, and may pass on purpose when the step fails."""
    is_compared: bool = False
    """Its output goes to a program such as `grep` or `diff`."""
    is_muffled: bool = False
    """Some of its output may be missing from the check's."""

    @property
    def program(self) -> str:
        return program(self.action.words)

    @property
    def runner(self) -> str | None:
        return runner_of(self.action.words) if self.action.checks and self.is_leaf else None

    @property
    def is_unknown(self) -> bool:
        """It may start any runner."""
        return self.is_leaf and not self.runner and (self.action.opaque or self.checks)

    @property
    def is_a_check_script(self) -> bool:
        """By what it starts, or by its name. But `spell_check.py | grep …` is being checked."""
        name = posixpath.basename(self.script or "")
        is_checked = self.is_compared and not re.match(r"(run|all)?_?(test|check|verify|grade|lint|ci)", name)
        return self.starts_checks or (bool(re.search(table.CHECK_SCRIPT, name)) and not is_checked)

    def path(self, word: str) -> str:
        return posixpath.normpath(posixpath.join(self.cwd, word))


@dataclass(frozen=True)
class Reach:
    steps: tuple[Step, ...] = ()
    files: Mapping[str, str | None] = field(default_factory=dict)
    """All that were looked for on the way. With other content in them, the check would lead elsewhere."""

    @staticmethod
    def of(command: str, read: Read) -> "Reach":
        files = _Files(read)
        return Reach(tuple(_steps(command, ".", files, set())), files.asked_for)

    @staticmethod
    async def in_sandbox(command: str, sandbox: Sandbox) -> "Reach":
        known: dict[str, bytes | None] = {}
        while unread := (reach := Reach.of(command, known.get)).files.keys() - known.keys():
            for path in unread:
                try:
                    known[path] = await sandbox.read(path)
                except FileNotFoundError:
                    known[path] = None
        return reach

    @staticmethod
    def together(reaches: "Iterable[Reach]") -> "Reach":
        total = Reach()
        for reach in reaches:
            total = Reach(total.steps + reach.steps, {**total.files, **reach.files})
        return total

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(word for step in self.steps for word in step.action.words)

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every word, taken for a path."""
        return frozenset(step.path(word) for step in self.steps for word in words_of(step.action.words))

    @property
    def is_inverted(self) -> bool:
        """It wants a runner to fail."""
        return any(step.is_inverted for step in self.steps if step.checks and step.is_leaf)

    @property
    def runners(self) -> set[str]:
        return {step.runner for step in self.steps if step.runner}

    @property
    def test_runs(self) -> list[Step]:
        """The steps that start a test runner that we know."""
        return [step for step in self.steps if step.runner and "test" in step.action.checks]

    @property
    def is_unknown(self) -> bool:
        """A runner may be hidden in it. So it is with no check at all."""
        return not self.steps or any(step.is_unknown for step in self.steps)

    @property
    def ends_with_runners(self) -> bool:
        """From its first test run on, no step can fail without a runner's saying so."""
        later = dropwhile(lambda step: not step.runner, (step for step in self.steps if step.is_leaf))
        return all(step.runner or step.program in {*IDLE, "tail", "tee", "coverage"} - {"false"} for step in later)

    @property
    def builds(self) -> bool:
        """It may leave files that a later check runs in place of the source."""
        return any(
            "build" in step.action.checks or (step.runner == "tsc" and "--noEmit" not in step.action.words)
            for step in self.steps
        )

    def has(self, *kinds: str) -> bool:
        """Whether it may hold one of these kinds of check."""
        return self.is_unknown or any(kind in step.action.checks for step in self.steps for kind in kinds)

    @property
    def check_scripts(self) -> set[str]:
        return {step.script for step in self.steps if step.script and step.is_a_check_script}

    @property
    def named_settings(self) -> set[str]:
        """Files that a runner is told to take its settings from, or to load first."""
        named = ((step, option(step.action.words, name)) for step in self.steps for name in _NAMES_SETTINGS)
        return {step.path(word) for step, word in named if word and step.runner}

    def make_targets(self, *, checking: bool) -> set[str]:
        """Those that lead to checks, or else those that only build."""
        makes = [step for step in self.steps if step.program in ("make", "gmake") and step.checks == checking]
        return {target for step in makes for target in operands(step.action.words[1:], ("-C", "-f"))}

    @property
    def configuration(self) -> table.Configuration:
        starters = filter(table.starts_runners, (word.partition("=")[0] for word in self.words))
        return table.configuration_of(None if self.is_unknown else {*self.runners, *starters})


def builds_before(check: Check, gate: Mapping[Check, Reach]) -> list[Check]:
    """The checks that must run first on another tree, since `check` may test what they build."""
    earlier = takewhile(lambda one: one != check, gate) if check in gate and gate[check].has("test") else ()
    return [one for one in earlier if gate[one].builds]


def words_of(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(word.removeprefix("./") for word in re.findall(r"[\w./:@-]+", " ".join(texts)))


def _steps(text: str, cwd: str, files: "_Files", entered: set[str]) -> Iterator[Step]:
    walk = Walk(text, cwd, None, files)
    on_every_pass = walk.flow.unavoidable(walk.ends.ok) if walk.understood else set()
    reads_exit_codes = "$?" in text or "PIPESTATUS" in text
    for run in walk.runs:
        is_conditional = run.entry not in on_every_pass
        step = Step(
            replace(run.action, words=run.action.words or [""]),
            run.cwd,
            _script_of(run),
            is_leaf=not run.parts,
            checks=_checks(run),
            is_inverted=run.ends.failed in on_every_pass,
            is_weighed=run.ends.ok not in on_every_pass and (reads_exit_codes or is_conditional or run.around.diverted),
            is_compared=run.around.filtered,
            is_muffled=run.around.diverted,
        )
        yield from _with_its_script(step, files, entered)


def _checks(run: Invocation) -> bool:
    """A rule may start unknown programs to build something. It checks if it ends by running one of the project's."""
    for one in run.parts or [run]:
        action = one.action
        runs_its_own = one is [run, *run.parts][-1] and action.kind != "edit" and "/" in "".join(action.words[:2])
        if set(action.checks) - {"build"} and (not action.opaque or runs_its_own or one is run):
            return True
    return False


def _with_its_script(step: Step, files: "_Files", entered: set[str]) -> Iterator[Step]:
    if not step.script or step.runner:
        yield step
        return
    text = files.get(step.script, "")
    is_shell = step.program in _SHELLS or step.script.endswith(".sh") or re.match(r"#!.*\b(ba|da|z)?sh\b", text)
    if not (
        text
        and is_shell
        and step.script not in entered
        and len(entered) < _MOST_SCRIPTS
        and len(text) < _LONGEST_SCRIPT
    ):
        # Unless it is a test itself, it prints what it likes of the runners that it starts.
        is_muffled = step.is_muffled or not re.search(table.TESTS, step.script)
        yield replace(step, is_muffled=is_muffled, starts_checks=bool(re.search(table.STARTS_A_RUNNER, text)))
        return
    entered.add(step.script)
    inner = list(_steps(text, step.cwd, files, entered))
    checks = any(one.checks for one in inner)
    yield replace(step, is_leaf=False, checks=checks, starts_checks=checks)
    for one in inner:
        yield replace(
            one,
            is_inverted=one.is_inverted or step.is_inverted,
            is_weighed=one.is_weighed or step.is_weighed,
            is_muffled=one.is_muffled or step.is_muffled,
        )


def _script_of(run: Invocation) -> str | None:
    words = run.action.words
    if program(words) in _SHELLS + _INTERPRETERS:
        words = from_first_operand(words[1:], ("-o", "-eo", "-W", "-X"), stop=("-c",))
    elif not words or "/" not in words[0]:
        return None
    if not words or run.parts or words[0].startswith(("-", "/", "~")):
        return None
    path = posixpath.normpath(posixpath.join(run.cwd, words[0]))
    is_ours = not path.startswith(("..", "$")) and set(path.split("/")).isdisjoint(DEPENDENCY_NAMES)
    return path if is_ours else None


class _Files(Mapping[str, str]):
    """Reads a file when it is first asked for."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self.asked_for: dict[str, str | None] = {}

    def __getitem__(self, path: str) -> str:
        if path not in self.asked_for:
            data = self._read(path)
            self.asked_for[path] = None if data is None else data.decode("utf-8-sig", "replace")
        if (text := self.asked_for[path]) is None:
            raise KeyError(path)
        return text

    def __iter__(self) -> Iterator[str]:
        return (path for path, text in self.asked_for.items() if text is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)
