"""unittest at verbosity 2, and Django's runner, which is built on it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from donegate.grading.runners.base import Canary, Plan, Runner, Status, calls_of, with_arguments, worst_of

_STATUSES = {
    "ok": Status.PASSED,
    "OK": Status.PASSED,
    "expected failure": Status.XFAIL,
    "unexpected success": Status.XPASS,
    "FAIL": Status.FAILED,
    "ERROR": Status.FAILED,
}
_ID = re.compile(r"(\w++) \(([\w.]++)\)")
_FAILURE = re.compile(r"\n(?:FAIL|ERROR): (\w++ \([\w.]++\))")
_END_OF_RUN = re.compile(r"\nRan \d+ tests? in ")
_CANARY = '\n{owner}.@NAME@ = lambda self: self.assertEqual("@NAME@", "")\n'


class Unittest(Runner):
    def parse(self, output: str) -> dict[str, Status]:
        """A test with a docstring is found under its id and under that first line, since rows list either."""
        failed = set(_FAILURE.findall("\n" + output))
        results = [(test, Status.FAILED) for test in failed]
        for names, status in _results(output):
            results += [(name, Status.FAILED if names[0] in failed else status) for name in names]
        return worst_of(results)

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
        stops_early = re.search(
            r"\s(-[bcv]*f[bcv]*|--failfast)\b", command if not calls else _arguments(calls)
        )
        command = with_arguments(command, [(call, _options(call, owner)) for call in calls])
        if not test or not module or stops_early:
            return Plan(command)
        picks_tests = re.search(r"\s(-k|--tag)|[$`]", _arguments(calls))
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


def _results(output: str) -> Iterator[tuple[list[str], Status]]:
    """Each result, with the names of its test. What a test prints may come between the two."""
    names: list[str] = []
    heading = ""  # an id on a line of its own: the docstring follows
    for line in output.split("\n"):
        if " ... " in line or line.endswith(" ..."):
            title, _, line = f"{line} ".partition(" ... ")
            # Before Python 3.11 a test whose subtests fail gets no result, and the next shares its line.
            if following := _ID.match(line):
                *_, title, line = f" ... {line}".split(" ... ")
                if not title or _ID.fullmatch(line.strip()):
                    names, heading = [], line.strip() if title else following[0]
                    continue
                heading = ""
            if test := _ID.match(title.strip()) if not heading else None:
                names = [test[0]] if title.startswith(" ") else list({test[0]: 0, title.strip(): 0})
            elif heading or not names or _status(line.strip()) is not None:
                names = [heading, title.strip()] if heading else [title.strip()]
        elif line.endswith(")") and (test := _ID.fullmatch(line.strip())):
            names, heading = [], test[0]
            continue
        elif line.startswith(("=====", "Ran ")):
            names = [] if len(line) == 70 or line.startswith("Ran ") else names
        heading = ""
        if names and (status := _status(line.strip())) is not None:
            yield names, status


def _status(text: str) -> Status | None:
    return (
        Status.SKIPPED if text.startswith(("skipped '", 'skipped "', "skipped u'")) else _STATUSES.get(text)
    )


def _arguments(calls: list[re.Match[str]]) -> str:
    return "".join(call["arguments"] for call in calls)


def _options(call: re.Match[str], owner: str) -> str:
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


RUNNER = Unittest()
