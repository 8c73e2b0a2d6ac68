"""unittest at verbosity 2, and Django's runner, which is built on it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from donegate.runners.base import Canary, Plan, Runner, Status, worst_of
from donegate.runners.closings import WORD_FIRST, Closing, Counts, at_line_start, tally
from donegate.runners.commands import Call, calls_of, may_end_at_a_failure, with_arguments
from donegate.runners.injection import into_python
from donegate.runners.narrowing import for_scripts
from donegate.runners.roll_call import Case

_STATUSES = {
    "ok": Status.PASSED,
    "OK": Status.PASSED,
    "expected failure": Status.XFAIL,
    "unexpected success": Status.XPASS,
    "FAIL": Status.FAILED,
    "ERROR": Status.FAILED,
}
_ID = re.compile(r"(\w++) \(([\w.]++)\)")
_FAILURE = re.compile(r"\n(FAIL|ERROR|UNEXPECTED SUCCESS): (\S++ \([\w.]++\))(.*)")
_AFTER_THE_TESTS = re.compile(r"Ran \d+ tests? in |(?:FAIL|ERROR): \w++ \([\w.]++\)")
_PLAIN_PASS = re.compile(r"([A-Za-z0-9_]++ \([A-Za-z0-9_.]++\)) \.\.\. ok")
_MAY_MATTER = re.compile(rf"\s*+(?:{'|'.join(_STATUSES)}|skipped |Ran |\w++ \()")
_END_OF_RUN = re.compile(r"\nRan \d+ tests? in ")
_CANARY = '\n\n{owner}.@NAME@ = lambda self: self.assertEqual("@NAME@", "")\n'
_CLOSING = r"Ran \d+ tests? in [\d.]+s\n+(?:OK|FAILED|NO TESTS RAN)\b.*"
_FAILS_FAST = r"\s(-[bcv]*f[bcv]*|--failfast)\b"


def _count(closing: str) -> Counts:
    tests, failures, passes = tally("ran", "failure error successe", idle="skipped", form=WORD_FIRST)(closing)
    expected = re.search(r"\bexpected failures=(\d+)", closing)
    passes = max(0, passes - int(expected[1] if expected else 0))
    return Counts(tests, failures or (None if "FAILED" in closing else 0), passes)


class Unittest(Runner):
    name = "unittest"
    titles_are_text = True
    commands = ("unittest", "django test", "django-admin test", "manage.py test")
    writes_report = True
    closings = (Closing(_CLOSING, _count),)
    early = r"ERROR: (?:setUp(?:Class|Module) |\S+ \(unittest\.loader\.)"
    always_closes = True

    def prepare(self, folder: str, command: str) -> list[str]:
        return into_python(folder, command)

    def narrow(self, folder: str, command: str, only: Sequence[Case]) -> list[str]:
        return for_scripts(folder, only)

    def stops_in_silence(self, command: str, log: str) -> bool:
        return re.search(_FAILS_FAST, command) is not None

    def cases(self, log: str) -> Iterator[Case]:
        for run in at_line_start(_CLOSING).split(log):
            listed = _FAILURE.findall("\n" + run)
            yield from (_case(test, Status.FAILED, rest) for _, test, rest in listed)
            failed = {test for _, test, _ in listed}
            said = worst_of((names[0], status) for names, status in _results(run) if status is not None)
            others = ((test, status) for test, status in said.items() if test not in failed and _ID.fullmatch(test))
            yield from (_case(test, status) for test, status in others)

    def parse(self, output: str) -> dict[str, Status]:
        """A test with a docstring is found under its id and under that first line, since rows list either."""
        failed = {test for word, test, _ in _FAILURE.findall("\n" + output) if word != "UNEXPECTED SUCCESS"}
        statuses = dict.fromkeys(failed, Status.FAILED)
        for names, said in _results(output):
            if (status := Status.FAILED if names[0] in failed else said) is not None:
                for name in names:
                    if status >= statuses.get(name, status):
                        statuses[name] = status
        return statuses

    def spellings(self, test: str) -> Iterable[str]:
        if not (match := _ID.fullmatch(test)):
            return ()
        # Python 3.11 began to repeat the method's name in the brackets.
        method, owner = match[1], match[2].removesuffix(f".{match[1]}")
        return f"{method} ({owner})", f"{method} ({owner}.{method})", f"{owner}.{method}"

    def plan(self, command: str, tests: Sequence[str]) -> Plan:
        calls = calls_of(r"runtests\.py|(?:manage\.py|django|django-admin) test|unittest", command)
        test = next((m for m in map(_ID.fullmatch, tests) if m and m[1].startswith("test")), None)
        owner = test[2].removesuffix(f".{test[1]}") if test else ""
        module, _, name = owner.rpartition(".")
        arguments = "".join(call["arguments"] for call in calls) if calls else command
        classes = {match[2].removesuffix(f".{match[1]}") for match in map(_ID.fullmatch, tests) if match}
        modules = {dotted.rpartition(".")[0] for dotted in classes}
        fails_fast = re.search(_FAILS_FAST, arguments)
        would_stop_others = fails_fast or (len(modules) > 1 and may_end_at_a_failure(command, calls))
        command = with_arguments(command, [(call, _options(call, owner)) for call in calls])
        if not test or not module or would_stop_others:
            return Plan(command)
        picks_tests = re.search(r"\s(-k|--tag)|[$`]", arguments)
        path = module.replace(".", "/")
        canary = Canary(
            (f"{path}.py", f"{path}/__init__.py"),
            rf"^class {name}\(",
            test[1],
            _CANARY.format(owner=name),
            required=bool(calls) and not picks_tests,
        )
        return Plan(command, canary)

    def own_report(self, output: str, canary: str) -> str:
        # A test can print its own "ok" and end the process; then the closing count never comes.
        return output[: max((end.start() for end in _END_OF_RUN.finditer(output)), default=0)]


def _results(output: str) -> Iterator[tuple[list[str], Status | None]]:
    """The names of each test as it begins, and again with each result. What it prints may come between."""
    names: list[str] = []
    heading = ""  # an id on a line of its own: the docstring follows
    for line in output.split("\n"):
        # Most lines are noise or a plain pass, so these two come first.
        if " ..." not in line:
            if not _MAY_MATTER.match(line):
                heading = ""
                continue
        elif not heading and (passed := _PLAIN_PASS.fullmatch(line)):
            names = [passed[1]]
            yield names, _STATUSES["ok"]
            continue
        # Before Python 3.11 a test whose subtests fail gets no result, and the next one shares its line.
        *titles, rest = f"{line} ".split(" ... ")
        rest, speaker = rest.strip(), names
        if titles:
            begun = _tests_among(titles, heading)
            yield from ((test, None) for test in begun)
            names = begun[-1] if begun else names
            speaker = names if begun else [titles[0].strip()]  # a test's own print is no result of the test
        heading = rest if rest.endswith(")") and _ID.fullmatch(rest) else ""
        if heading or _AFTER_THE_TESTS.match(rest):
            names = []
        elif speaker and (status := _status(rest)) is not None:
            yield speaker, status


def _tests_among(titles: list[str], heading: str) -> list[list[str]]:
    ids = [[test[0]] for title in titles[bool(heading) :] if (test := _ID.match(title.lstrip()))]
    if not heading:
        return ids
    return [[heading, (titles[0] if ids else " ... ".join(titles)).strip()], *ids]


def _status(text: str) -> Status | None:
    return Status.SKIPPED if text.startswith(("skipped '", 'skipped "', "skipped u'")) else _STATUSES.get(text)


def _options(call: Call, owner: str) -> str:
    arguments = call["arguments"]
    options = []
    # A command that picks single tests from the canary's class has to pick the canary as well.
    if owner and f"{owner}." in arguments:
        options.append(f'${{canary:+"{owner}.$canary"}}')
    if call[0].removesuffix(arguments).endswith("unittest"):
        return " ".join([*options, "-v"] if "-v" not in arguments.split() else options)
    if not re.search(r"\s(-v ?|--verbosity[ =])[23]", arguments):
        options.append("--verbosity 2")
    # Django's workers can't send a failure back without tblib, and the canary always fails.
    if not re.search(r"--parallel[ =]1\b", arguments) and re.search(r"runtests\.py|--parallel", call[0]):
        options.append("--parallel 1")
    return " ".join(options)


def _case(test: str, status: Status, subtest: str = "") -> Case:
    method, _, owner = test[:-1].partition(" (")
    printed = test + subtest if status is Status.FAILED else ""
    if owner.startswith("unittest.loader.") or re.fullmatch("(setUp|tearDown)(Class|Module)", method):
        return Case(test, status, printed=printed)
    name = f"{method} ({owner.removesuffix(f'.{method}')}.{method})"  # as from Python 3.11 on
    return Case(name + subtest, status, title=method, test=name if subtest else "", printed=printed)


RUNNER = Unittest()
