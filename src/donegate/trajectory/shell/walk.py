"""Follows a script as the shell would, down every branch, without running anything."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate

from donegate.trajectory.model import Action
from donegate.trajectory.shell.checks import checks_named, runs_nothing
from donegate.trajectory.shell.flow import Ends, Flow, Point
from donegate.trajectory.shell.runs import Invocation, Surroundings, action_of, add_edits, resolve, resolve_all
from donegate.trajectory.shell.scope import targets_of
from donegate.trajectory.shell.silence import drops_passes, is_muffled, lines_let_through
from donegate.trajectory.shell.syntax import DEEPEST, Command, Pipeline, Script, parse
from donegate.trajectory.shell.tasks import BuildTask, task_of
from donegate.trajectory.shell.words import ASSIGNMENT, from_first_operand, has, operands, program, unwrap

_NEVER_FAIL = {"echo", "printf", ":", "true", "export", "set", "sleep"}
_KEEP_THE_END = {"tail", "tee", "cat"}
_FIXER = re.compile(r"(^|[:_-])fix$|^(format|fmt)$")
_TEMPORARY_FILE = re.compile(r"^\$(?:\(mktemp\b[^()]*\)|\{TMPDIR:-[^{}]*\})")
_MOST_EXPANSIONS = 200  # of scripts and functions, which can call each other without end
_MOST_REPEATED = 20_000


@dataclass
class _Shell:
    """What a subshell copies."""

    cwd: str
    errexit: bool = False
    pipefail: bool = False
    silenced: bool = False
    exits: list[Ends] = field(default_factory=list)
    returns: list[Ends] = field(default_factory=list)


class Walk:
    def __init__(self, text: str, cwd: str, workdir: str | None, files: Mapping[str, str]) -> None:
        self.flow = Flow()
        self.runs: list[Invocation] = []
        self.understood = True
        """If not, the exit code proves nothing."""
        self._workdir, self._files = workdir, files
        self._shell = _Shell(cwd)
        self._folders: list[str] = []
        self._functions: dict[str, Script] = {}
        self._variables = {"HOME": "~", **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), "/tmp")}
        self._expansions, self._steps = _MOST_EXPANSIONS, len(text) + _MOST_REPEATED
        self._checked = False
        self._first_of_pipeline = Ends()
        self.ends = self._subshell(parse(text), Flow.START, Surroundings())

    def _subshell(self, script: Script, start: Point, around: Surroundings, shell: _Shell | None = None) -> Ends:
        outer, self._shell = self._shell, shell or replace(self._shell, exits=[], returns=[])
        ends = self._script(script, start, around)
        ends = self.flow.merge(ends, *self._shell.exits, *self._shell.returns)
        self._shell = outer
        return ends

    def _script(self, script: Script, start: Point, around: Surroundings) -> Ends:
        ends = Ends(start, start if script else None)  # a bare `exit` may pass on either result from before
        for index, pipeline in enumerate(script, 1):
            tested = around.tested or pipeline.negated or (index < len(script) and script[index].after != ";")
            ok, failed = ends
            entry, skipped = {"&&": (Ends(ok), Ends(None, failed)), "||": (Ends(None, failed), Ends(ok))}.get(
                pipeline.after, (ends, Ends())
            )
            ends = self._pipeline(pipeline, entry, around._replace(tested=tested, depth=around.depth + 1))
            if self._shell.errexit and not tested:
                self._shell.exits.append(Ends(None, ends.failed))
                ends = Ends(ends.ok)
            ends = self.flow.merge(ends, skipped)
        return ends

    def _pipeline(self, pipeline: Pipeline, entry: Ends, around: Surroundings) -> Ends:
        if entry == Ends():
            return entry
        if len(pipeline.commands) == 1 and not pipeline.background:
            ends = self._first_of_pipeline = self._command(pipeline.commands[0], entry, around)
        else:
            ends = self._side_by_side(
                pipeline, entry, around._replace(background=around.background or pipeline.background)
            )
        if pipeline.background:
            return Ends(self.flow.after(*ends))
        return Ends(ends.failed, ends.ok) if pipeline.negated else ends

    def _side_by_side(self, pipeline: Pipeline, entry: Ends, around: Surroundings) -> Ends:
        commands, first = pipeline.commands, len(self.runs)
        names = [program(command.words) for command in commands]
        last_filter = max((i for i, name in enumerate(names) if name not in _KEEP_THE_END), default=0)
        last_diverter = max((i for i, c in enumerate(commands) if names[i] != "tee" or c.diverted_to), default=0)
        heard = list(accumulate(map(lines_let_through, reversed(commands[1:])), min, initial=around.lines_heard))
        if any(map(drops_passes, commands)):
            around = around._replace(drops_passes=True)
        ends, each, stdin = entry, [], around.stdin
        for index, command in enumerate(commands):
            inner = around._replace(stdin=stdin, filtered=around.filtered or index < last_filter)
            inner = inner._replace(diverted=around.diverted or index < last_diverter, lines_heard=heard[-index - 1])
            outer, self._shell = self._shell, replace(self._shell, exits=[], returns=[])
            # One that can only fail still has the rest run after it.
            start = Ends(ends.ok) if index and outer.pipefail and ends.ok is not None else ends
            ends = self.flow.merge(self._command(command, start, inner), *self._shell.exits)
            each.append(ends)
            self._shell, stdin = outer, command.stdin or " ".join(command.words[1:])
        # A check's log is opened as the check starts, so it is no edit after it.
        if "tee" in names:
            self._move_logs(self.runs[first:])
        self._first_of_pipeline = each[0] if each else Ends()
        return self.flow.merge(ends, *(Ends(None, one.failed) for one in each if self._shell.pipefail))

    @staticmethod
    def _move_logs(runs: list[Invocation]) -> None:
        check = next((run.owner or run for run in runs if run.action.checks), None)
        logs = [run.action for run in runs if program(run.action.words) == "tee" and run.action.kind == "edit"]
        if check and logs:
            add_edits(check.action, logs[0].paths)
            logs[0].kind, logs[0].paths = "shell", []

    def _command(self, command: Command, entry: Ends, around: Surroundings) -> Ends:
        self._steps -= 1
        start = self.flow.after(*entry)
        if start is None:
            return Ends()
        if command.kind == "unreadable" or around.depth > DEEPEST or self._steps < 0:
            self.understood = False
            self.runs.append(Invocation(Action("shell", opaque=True), around))
            return self.flow.fork(start)
        if command.diverted_to is not None or self._shell.silenced:
            around = around._replace(diverted=True, discarded=around.discarded or command.diverted_to == "/dev/null")
        if self._shell.silenced or is_muffled(command):
            around = around._replace(lines_heard=0)
        if command.joins_streams:
            around = around._replace(in_order=True)
        if command.kind == "simple":
            return self._simple(command, entry, around)
        if command.writes:
            self.runs.append(Invocation(Action("edit", self._paths(command.writes)), around))
        return self._block(command, start, around)

    def _block(self, command: Command, start: Point, around: Surroundings) -> Ends:
        parts, asked = command.parts, around._replace(tested=True)
        match command.kind:
            case "function":
                # Which of two definitions holds may depend on the branch taken.
                self.understood &= self._functions.setdefault("".join(command.words), parts[0]) is parts[0]
                return Ends(start)
            case "subshell":
                return self._subshell(parts[0], start, around)
            case "either":
                return self.flow.merge(Ends(start), *(self._script(part, start, around) for part in parts))
            case "if":
                branches = []
                for condition, branch in zip(parts[::2], parts[1::2], strict=False):
                    met, start = self._script(condition, start, asked)
                    branches.append(self._script(branch, met, around))
                return self.flow.merge(*branches, self._script(parts[-1] if len(parts) % 2 else [], start, around))
            case "loop":
                # Only the last round gives its exit code, so that says nothing of the others.
                entered = self.flow.after(*self._script(parts[0], start, asked))
                ends = self._script(parts[1], entered, around._replace(repeated=True))
                return self.flow.fork(*ends, entered if parts[0] else None)
        return self._script(parts[0], start, around)

    def _simple(self, command: Command, entry: Ends, around: Surroundings) -> Ends:
        for substitution in command.parts:
            captured = around._replace(diverted=True, tested=True, lines_heard=0)
            entry = self._subshell(substitution, self.flow.after(*entry), captured)
        start = self.flow.after(*entry)
        words = unwrap([self._expand(word) for word in command.words])
        writes = self._paths(command.writes)
        self._remember(command.words[1:] if words[:1] == ["export"] else [] if words else command.words)
        if not words:
            return entry if command.parts else Ends(start)
        around = around._replace(stdin=command.stdin or around.stdin)
        if command.writes and self._is_shell(words):
            self.runs.append(Invocation(Action("edit", writes), around))
        if self._is_shell(words):
            return self._inner_script(words, start, around)
        action = action_of(words, around.stdin, self._shell.cwd, self._workdir)
        if command.writes:
            add_edits(action, writes)
        run = Invocation(
            action, around, start, previous=entry, previous_first=self._first_of_pipeline, cwd=self._shell.cwd
        )
        self.runs.append(run)
        task = task_of(words, self._shell.cwd, self._files)
        task = None if task and runs_nothing(words) else task
        run.ends = (task and self._task(task, run, start)) or self._builtin(command, words, entry, start)
        if self._workdir and (action.checks or run.parts or action.opaque):
            targets = self._paths(targets_of(words) or ["."]) if action.checks or run.parts else [run.cwd]
            action.outside = bool(targets) and all(path.startswith("/") for path in targets)
        self._checked = self._checked or bool(action.checks)
        if command.words[0] == "exec" != words[0]:
            self._shell.exits.append(run.ends)
            return Ends()
        return run.ends

    def _is_shell(self, words: list[str]) -> bool:
        if program(words) in ("bash", "sh", "zsh", "dash"):
            return not runs_nothing(words[:2]) and (_gives_script(words) or not operands(words[1:], ("-o", "-eo")))
        return words[0] == "eval" or words[0] in self._functions

    def _inner_script(self, words: list[str], start: Point, around: Surroundings) -> Ends:
        self._expansions -= 1
        stdin, around = around.stdin, around._replace(stdin="")
        if self._expansions < 0:
            return self._command(Command("unreadable"), Ends(start), around)
        if words[0] == "eval":
            return self._script(parse(" ".join(words[1:])), start, around)
        if words[0] in self._functions:
            outer, self._shell.returns = self._shell.returns, []
            ends = self.flow.merge(self._script(self._functions[words[0]], start, around), *self._shell.returns)
            self._shell.returns = outer
            return ends
        rest = from_first_operand(words[1:], {word for word in words if re.fullmatch(r"-\w*o", word)})
        shell = _Shell(self._shell.cwd)
        _set_options(shell, words[1 : len(words) - len(rest)])
        text = "".join(rest[:1]) if _gives_script(words) else stdin
        return self._subshell(parse(text or "$0"), start, around._replace(tested=False), shell)

    def _task(self, task: BuildTask, run: Invocation, start: Point) -> Ends | None:
        named = list(dict.fromkeys(kind for name in task.names for kind in checks_named(name)))
        self._expansions -= 1
        if task.script is None or self._expansions < 0:
            run.action.checks, run.action.opaque = named, not named
            if has(run.action.words, "--fix --write") or any(map(_FIXER.search, task.names)):
                add_edits(run.action, [])
            return None
        first = len(self.runs)
        ends = self._subshell(parse(task.script), start, run.around._replace(tested=False), _Shell(task.folder))
        run.action.opaque, run.parts = False, self.runs[first:]
        found = {kind for part in run.parts for kind in part.action.checks}
        for part in run.parts:
            part.owner = run
            # A script named `test` that runs no known runner is a test all the same, unless it only prints.
            if part.action.opaque or (part.action.checks and task.names != ["all"]):
                part.action.checks += [k for k in named if k not in found and (k == "build" or part.action.opaque)]
        return self.flow.fork(*ends) if program(run.action.words) == "make" and "-i" in run.action.words else ends

    def _builtin(self, command: Command, words: list[str], entry: Ends, start: Point) -> Ends:
        name, arguments = program(words), words[1:]
        if name in ("exit", "return"):
            code = arguments[0] if arguments else "$?"
            known = {"$?": entry, "0": Ends(start)}.get(code, Ends(None, start) if code.isdigit() else None)
            (self._shell.exits if name == "exit" else self._shell.returns).append(known or self.flow.fork(start))
            return Ends()
        if name == "set":
            _set_options(self._shell, arguments)
        elif name in ("cd", "pushd", "popd"):
            self._change_folder(name, operands(arguments) if arguments or name != "cd" else ["~"])
        elif name == "exec":
            self._shell.silenced = command.diverted_to is not None
        elif name == "alias" or (name == "trap" and re.search(r"\bexit\b", " ".join(arguments))):
            self.understood = False
        if name == "false":
            return Ends(None, start)
        # Whether `cd x && pytest` failed in one or the other, the tests did not pass.
        if name in _NEVER_FAIL or (name in ("cd", "source", ".") and not self._checked):
            return Ends(self.flow.after(start))
        return self.flow.fork(start)

    def _change_folder(self, name: str, folders: list[str]) -> None:
        if name == "popd" or not folders:
            self._shell.cwd = self._folders.pop() if self._folders else "$PWD"
        else:
            self._folders.append(self._shell.cwd)
            cwd = resolve(folders[0], self._shell.cwd, self._workdir)
            self._shell.cwd = cwd if len(cwd) < 500 else "$PWD"

    def _remember(self, words: list[str]) -> None:
        for name, _, value in (word.partition("=") for word in words if ASSIGNMENT.match(word)):
            value = self._expand(value)
            self._variables[name] = value if len(value) < 200 and "$" not in value else f"${name}"

    def _expand(self, word: str) -> str:
        if "$" not in word:
            return word
        word = _TEMPORARY_FILE.sub("/tmp/tmp", word)
        return re.sub(
            r"^\$(?:(\w+)|\{(\w+)\})", lambda match: self._variables.get(match[1] or match[2], match[0]), word
        )

    def _paths(self, words: list[str]) -> list[str]:
        return resolve_all([self._expand(word) for word in words], self._shell.cwd, self._workdir)


def _gives_script(words: list[str]) -> bool:
    return any(re.fullmatch(r"-[a-z]{0,8}c[a-z]{0,8}", word) for word in words[1:6])


def _set_options(shell: _Shell, arguments: list[str]) -> None:
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if re.fullmatch(r"[-+][a-zA-Z]+", word):
            if "e" in word or (word.endswith("o") and following == "errexit"):
                shell.errexit = word[0] == "-"
            if word.endswith("o") and following == "pipefail":
                shell.pipefail = word[0] == "-"
