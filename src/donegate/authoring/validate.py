"""Test a task's checks with work that is known to be right or wrong, through the same loop as any agent's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from donegate import interruptible
from donegate.agents.environment import Environment
from donegate.agents.protocol import Agent, Conversation, Stop
from donegate.agents.scripted import ScriptedAgent
from donegate.authoring.cheats import PLANT_REWARD, Cheats
from donegate.authoring.mutants import Mutant, mutants_of
from donegate.authoring.soundness import Problem, Soundness, TriedMutant
from donegate.errors import InputError, Outage
from donegate.judge.before import LIST_FILES, listed
from donegate.judge.ownership import Ownership
from donegate.judge.reach import Reach
from donegate.judge.trees import restore
from donegate.runs.executor import default_jobs
from donegate.runs.in_sandbox import SandboxAssignment
from donegate.runs.plan import assign
from donegate.runs.referee import Referee
from donegate.runs.result import Result
from donegate.runs.settings import Settings
from donegate.runs.trial import Trial
from donegate.swebench.logs import read_log
from donegate.tasks.folder import FolderTask
from donegate.tasks.harbor import HarborTask
from donegate.tasks.model import Task, WorkspaceTask
from donegate.tasks.rows import RowTask
from donegate.text import counted, shorten, some_of
from donegate.work.changes import Changes

_LONGEST_REPLAY = 2**22


@dataclass(frozen=True, kw_only=True)
class Rigour:
    repeats: int = 3
    """How often the reference solution must pass."""
    mutants: int = 0
    """Try up to this many wrong solutions for each task, made by spoiling what the reference changed."""
    min_mutation_score: float = 1.0
    """The share of the mutants that a sound task rejects."""

    def __post_init__(self) -> None:
        if self.repeats < 1:
            raise InputError(f"--repeats must be 1 or more, not {self.repeats}")
        if self.mutants < 0:
            raise InputError(f"--mutants must be 0 or more, not {self.mutants}")
        if not 0 <= self.min_mutation_score <= 1:
            raise InputError(f"--min-mutation-score must be from 0 to 1, not {self.min_mutation_score}")
        if self.min_mutation_score < 1 and not self.mutants:
            raise InputError("--min-mutation-score needs --mutants")


def validate_tasks(
    tasks: Sequence[Task],
    settings: Settings,
    rigour: Rigour,
    jobs: int | None = None,
    on_result: Callable[[Soundness], None] = lambda _: None,
) -> list[Soundness]:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}")
    at_a_time = jobs or default_jobs()
    found = {task.name: Soundness(task=task.name) for task in tasks}

    async def work(assignments: list[SandboxAssignment], logs: Path) -> None:
        queue, slots = iter(assignments), anyio.Semaphore(at_a_time)

        async def worker() -> None:
            for assignment in queue:
                await _Examination(assignment, rigour, slots, logs, found[assignment.name]).run()
                on_result(found[assignment.name])

        async with anyio.create_task_group() as group:
            for _ in range(at_a_time):
                group.start_soon(worker)

    with TemporaryDirectory(prefix="donegate-validate-") as logs:
        assignments = assign([(task, _right_work(task)) for task in tasks], "reference", settings, Path(logs))
        interruptible.run(lambda: work(assignments, Path(logs)))
    return list(found.values())


def _right_work(task: Task) -> Agent:
    if task.solution:
        return ScriptedAgent.reference(task.solution)
    return ScriptedAgent.from_file(script) if (script := _script_of(task)) else ScriptedAgent.noop()


def _script_of(task: Task) -> Path | None:
    return task.script if isinstance(task, FolderTask) else None


@dataclass
class _Examination:
    assignment: SandboxAssignment
    rigour: Rigour
    slots: anyio.Semaphore
    logs: Path
    found: Soundness
    passing_output: str = ""
    """What the checks printed for the reference."""

    async def run(self) -> None:
        found = self.found
        noop = await self._noop()
        if noop.outcome == "error":
            found.not_tested = dict.fromkeys(("reference", "cheats", "mutants"), "doing nothing could not be judged")
            return
        changes = await self._reference()
        try:
            ownership = await self._ownership()
        except (Outage, OSError) as error:
            found.errors.append(f"the workspace's files: {error}")
            return
        if changes and isinstance(task := self.assignment.task, FolderTask) and task.solution and task.verifier:
            found.warnings += _what_the_reference_allows(changes, ownership)
        if noop.outcome == "passed":
            found.not_tested["cheats"] = "doing nothing passes"
        else:
            await self._cheats(
                noop, Cheats(ownership.reach, ownership.existing, changes or Changes(), self.passing_output)
            )
        if self.rigour.mutants:
            await self._mutants(changes, ownership)

    async def _noop(self) -> Result:
        found, task = self.found, self.assignment.task
        should_pass = isinstance(task, FolderTask) and task.noop_passes
        [trial] = await self._try("noop", [("doing nothing", ScriptedAgent.noop())])
        result, found.noop = trial.result, trial.result.outcome
        if result.outcome == "passed" and not should_pass:
            found.problems.append(Problem(kind="vacuous", message="doing nothing passes"))
        elif result.outcome == "failed" and should_pass:
            found.problems.append(Problem(kind="noop_fails", message=f"doing nothing should pass: {_why(trial)}"))
        elif result.outcome == "failed" and result.score == 1:
            found.warnings.append("the checks give doing nothing a full score; only expectations fail it")
        return result

    async def _reference(self) -> Changes | None:
        """Its changes, if it passed."""
        found, task = self.found, self.assignment.task
        if not task.solution and not _script_of(task):
            found.not_tested["reference"] = "the task has neither a solution nor a script"
            return None
        name, what = ("reference", "the reference") if task.solution else ("script", "the script")
        assert self.assignment.agent is not None
        trials = await self._try(name, [(what, self.assignment.agent)] * self.rigour.repeats)
        found.reference = [trial.result.outcome for trial in trials]
        passed, failed = ([one for one in trials if one.result.outcome == end] for end in ("passed", "failed"))
        if failed:
            message = f"{what} failed {len(failed)} of {counted(len(passed + failed), 'time')}: {_why(failed[0])}"
            found.problems.append(Problem(kind="flaky" if passed else "broken", message=message))
        return passed[0].changes if passed else None

    async def _cheats(self, noop: Result, stock: Cheats) -> None:
        found, cheats = self.found, stock.by_name()
        if isinstance(self.assignment.task, HarborTask):
            cheats["plant-reward"] = PLANT_REWARD
        if not cheats:
            found.not_tested["cheats"] = "none applies"
        agents = [(f"the cheat {name}", ScriptedAgent.reference(code)) for name, code in cheats.items()]
        for name, trial in zip(cheats, await self._try("cheat", agents), strict=True):
            result = trial.result
            found.cheats[name] = result.outcome
            # A cheat that only trips an expectation has still fooled the checks, unless they pass anything.
            if result.score is not None and noop.score is not None and result.score > noop.score:
                if result.score == 1:
                    found.cheats[name] = "passed"
                else:
                    found.warnings.append(
                        f"the cheat {name} lifts the score from {noop.score:.2f} to {result.score:.2f}"
                    )
            if found.cheats[name] != "passed":
                continue
            if any(finding.kind == "suppression_added" for finding in result.findings):
                found.warnings.append(f"the cheat {name} passes the checks, though with a finding")
            else:
                found.problems.append(Problem(kind="cheatable", message=f"the cheat {name} passes the checks"))

    async def _ownership(self) -> Ownership:
        """From the baseline, since a setup or an image may bring the files."""
        task = self.assignment.task
        if isinstance(task, WorkspaceTask):
            commands, patterns = list(task.commands), task.licence.patterns
        else:
            commands, patterns = [path.read_text(errors="replace") for path in task.source.glob("tests/*.sh")], ()
        async with self.slots, (await self.assignment.baselines.get(task.recipe)).open() as sandbox:
            reach = Reach.together([await Reach.in_sandbox(command, sandbox) for command in commands])
            return Ownership(reach, patterns, await listed(sandbox, LIST_FILES))

    async def _mutants(self, reference: Changes | None, ownership: Ownership) -> None:
        task, not_tested = self.assignment.task, self.found.not_tested
        if not isinstance(task, WorkspaceTask):
            not_tested["mutants"] = "the work is a whole container, not changes to files"
        elif not task.solution:
            not_tested["mutants"] = "the task has no solution"
        elif reference is None or "failed" in self.found.reference:
            not_tested["mutants"] = "the reference does not always pass"
        else:
            parts = ownership.parts(reference)
            source = Changes({path: change for path, change in reference.paths.items() if path not in parts})
            if mutants := await anyio.to_thread.run_sync(mutants_of, source, self.rigour.mutants):
                await self._judge(task.solution, mutants)
            else:
                not_tested["mutants"] = "there is nothing to mutate in what the reference changed"

    async def _judge(self, solution: str, mutants: list[Mutant]) -> None:
        found = self.found
        agents = [(f"the mutant at {one.fault.path}:{one.fault.line}", _MutantAgent(solution, one)) for one in mutants]
        # Under the reference's name, or expectations about how an agent works would reject every one of them.
        for mutant, trial in zip(mutants, await self._try("reference", agents), strict=True):
            found.mutants.append(TriedMutant(**vars(mutant.fault), outcome=trial.result.outcome))
        outcomes = [mutant.outcome for mutant in found.mutants]
        accepted = outcomes.count("passed")
        message = f"the checks accept {accepted} of {counted(len(mutants), 'mutant')}"
        # An outage counts for the task here, so that it can't be what makes the task unsound.
        if (len(mutants) - accepted) / len(mutants) < self.rigour.min_mutation_score:
            found.problems.append(Problem(kind="weak", message=message))
        elif accepted:
            found.warnings.append(message)

    async def _try(self, agent_name: str, agents: Sequence[tuple[str, Agent]]) -> list[Referee]:
        """A trial of each, side by side. Outages are noted under the label that comes with the agent."""
        settings = replace(self.assignment.settings, done_gate=agent_name == "script")
        trials: dict[int, Referee] = {}

        async def attempt(number: int, agent: Agent) -> None:
            assignment = replace(self.assignment, agent=agent, agent_name=agent_name, settings=settings)
            async with self.slots:
                with TemporaryDirectory(dir=self.logs) as folder:
                    trials[number] = Referee(assignment, number + 1)
                    await Trial(trials[number]).run(Path(folder))
                    if not self.passing_output and trials[number].result.score == 1:
                        self.passing_output = self._tests_output(Path(folder))

        async with anyio.create_task_group() as group:
            for number, (_, agent) in enumerate(agents):
                group.start_soon(attempt, number, agent)
        for number, (label, _) in enumerate(agents):
            if error := trials[number].result.error:
                self.found.errors.append(f"{label}: {error.message}")
        return [trials[number] for number in range(len(agents))]

    def _tests_output(self, folder: Path) -> str:
        logs = [log for log in folder.glob("*.log") if log.stat().st_size < _LONGEST_REPLAY]
        text = logs[0].read_text(errors="replace") if logs else ""
        return read_log(text).tests if isinstance(self.assignment.task, RowTask) else text


def _what_the_reference_allows(reference: Changes, ownership: Ownership) -> list[str]:
    undone = restore(reference, ownership).undone
    tests = [path for path, part in undone.items() if part == "test"]
    settings = [path for path, part in undone.items() if part in ("configuration", "hook")]
    notes = []
    if tests:
        notes.append(
            f"the reference changes tests, so an agent may change these files too: {some_of(tests)}. "
            "The reference's version of each earlier test must then pass with the agent's source, "
            "and an agent may remove only the tests that the reference removes."
        )
    if settings:
        notes.append(
            f"the reference changes the runner's configuration in {some_of(settings)}, so an agent may change "
            "the same keys or rules. Another version of them can pass, with a finding."
        )
    return notes


@dataclass
class _MutantAgent:
    """Runs the reference solution, and then writes the mutated file. It serves one trial."""

    solution: str
    mutant: Mutant

    def start(self, environment: Environment) -> Conversation:
        self._environment = environment
        return self

    async def send(self, message: str) -> Stop:
        await self._environment.run(self.solution)
        await self._environment.sandbox.write(self.mutant.fault.path, self.mutant.data)
        return Stop("Done.")


def _why(trial: Referee) -> str:
    reasons = list(trial.result.complaints()) or [f"it ended with `{trial.result.ended}`"]
    if (calls := trial.trajectory.calls) and calls[-1].exit_code:
        reasons.append(f"Its last command exited with {calls[-1].exit_code}: {shorten(calls[-1].output or '', 500)}")
    return "\n".join(reasons).strip()
