"""Which programs are checks, and of what kind."""

import re
from functools import cache

from donegate.runners import RUNNERS, Runner
from donegate.trajectory.model import CheckKind
from donegate.trajectory.shell.words import from_first_operand, has, operands, program

# Programs of which no more is known than their kind. The others are in `RUNNERS`.
_KINDS: dict[CheckKind, str] = {
    "test": "doctest,nose,nose2,nosetests,trial,twisted.trial,tox,nox,behave,stestr,hatch test,setup.py test,ava,tap,"
    "cypress run,ng test,deno test,gotestsum,ginkgo,cargo nextest,pest,paratest,artisan test,ctest,bats,prove,"
    "swift test,mix test,bazel test,meson test",
    "typecheck": "pytype,ty check,pyre check,pyrefly check,flow check,deno check,phpstan,psalm,srb tc,steep check",
    "lint": "pyflakes,pycodestyle,pydocstyle,bandit,pre-commit run,next lint,deno lint,staticcheck,phpcs,shellcheck,"
    "ktlint,lint-imports",
    "build": "build,compileall,py_compile,setup.py build,setup.py build_ext,sphinx-build,sphinx,mkdocs build,cythonize,"
    "uv build,poetry build,ng build,rollup,esbuild,rustc,javac,kotlinc,gcc,g++,cc,c++,clang,clang++,gfortran,cobc,"
    "cython,ninja,meson compile,swift build,bazel build",
}
_CHECKS = {name: kind for kind, names in _KINDS.items() for name in names.split(",")}
# Programs that are a check only with one of these options.
_BY_OPTION: dict[str, tuple[str, CheckKind]] = {
    "cmake": ("--build", "build"),
    "php": ("-l", "lint"),
    "gofmt": ("-l -d", "lint"),
    **dict.fromkeys(("isort", "rustfmt"), ("--check --check-only -c", "lint")),
    "deno fmt": ("--check", "lint"),
}
_RUNS_NOTHING = (
    "--version -version --help -h --collect-only --collectonly --co --fixtures --markers --setup-plan --setup-only "
    "--list --listTests --list-tests -list --showConfig --show-config --print-config --show-settings --show-files "
    "--init --dry-run --notest --listenvs --clearCache --listFilesOnly --explain"
)
_ALSO_NOTHING = {"tox": "-l -a", "nox": "-l"}
_NAMES: dict[CheckKind, str] = {
    "typecheck": r"type-?checks?|check-?types?|types?|typing|tsc|mypy|pyright",
    "lint": r"lint|eslint|ruff|flake8|clippy|vet|rubocop|checkstyle|(format|fmt)-check",
    "build": r"build|compile|all|assemble|package|bundle|dist|jar",
    "test": r"(unit|integration|run)?tests?|specs?|e2e|pytest|jest|vitest|coverage",
}
_INTERPRETERS = {"python", "node", "ruby", "php", "bash", "sh", "zsh"}
_TEST_SCRIPT = re.compile(r"run[_-]?(all[_-]?)?tests?(\.\w+)?|tests?\.sh")


def checks_of(words: list[str]) -> list[CheckKind]:
    if runs_nothing(words):
        return []
    words = _script_of(words)
    name, arguments = program(words), words[1:]
    if known := _recognised(words):
        runner, own_kind = known
        return _by_goals(name, arguments) if runner.takes_goals else [own_kind] if own_kind else []
    pair = " ".join([name, *_subcommand(arguments)])
    if by_option := _BY_OPTION.get(pair) or _BY_OPTION.get(name):
        return [by_option[1]] if has(arguments, by_option[0]) else []
    if name == "sbt":
        return _by_goals(name, arguments)
    if pair == "tox list" or words[:3] == ["cargo", "nextest", "list"]:
        return []
    if name in ("gcc", "g++", "cc", "c++", "clang", "clang++") and has(
        arguments, "-E -M -MM"
    ):  # the preprocessor alone
        return []
    if pair == "cargo nextest" and has(arguments, "--no-run"):
        return ["build"]
    if name in ("tox", "nox") and (named := [kind for word in operands(arguments) for kind in _environments(word)]):
        return list(dict.fromkeys(named))
    if kind := _CHECKS.get(pair) or _CHECKS.get(name):
        return [kind]
    if name.endswith("lint") and name != "golangci-lint":  # as yamllint, hadolint and actionlint do
        return ["lint"]
    return ["test"] if _TEST_SCRIPT.fullmatch(name) or words[0].endswith("bin/test") else []


def runs_nothing(words: list[str]) -> bool:
    if (known := _recognised(words)) and known[1] is None:
        return True
    return (
        not words or has(words[1:], f"{_RUNS_NOTHING} {_ALSO_NOTHING.get(program(words), '')}") or words[1:] == ["-V"]
    )


def runner_of(words: list[str]) -> str | None:
    """Its name in `RUNNERS`, if it is one of those."""
    known = _recognised(_script_of(words))
    return known[0].name if known else None


def checks_named(name: str) -> list[CheckKind]:
    """What a package script or a make target of this name is likely to be."""
    parts = re.split(r"[:_./-]", name.lower())
    if {"clean", "install", "watch", "setup", "deps", "update", "generate"}.intersection(parts):
        return []
    for part in ("-".join(parts), *(parts[1:] if parts[0] == "test" else []), *parts):
        for kind, pattern in _NAMES.items():
            if re.fullmatch(pattern, part) and (part != "all" or len(parts) == 1):
                return [kind]
    return ["test"] if name == "check" else []


def _recognised(words: list[str]) -> tuple[Runner, CheckKind | None] | None:
    """The runner that a command starts, and as what kind of check."""
    for needed, runner, kind in _commands().get(program(words), ()):
        if all(has(words[1:], word) if word[0] == "-" else _subcommand(words[1:]) == [word] for word in needed):
            return runner, kind
    return None


@cache
def _commands() -> dict[str, list[tuple[list[str], Runner, CheckKind | None]]]:
    """Under each program's name, the further words that make it a runner's command."""
    found: dict[str, list[tuple[list[str], Runner, CheckKind | None]]] = {}
    for runner in RUNNERS.all():
        for command, kind in (*runner.other_commands.items(), *((each, runner.kind) for each in runner.commands)):
            name, *needed = command.split()
            found.setdefault(name, []).append((needed, runner, kind))
    return found


def _subcommand(arguments: list[str]) -> list[str]:
    return from_first_operand(arguments, ("-C", "--manifest-path", "--config"))[:1]


def _script_of(words: list[str]) -> list[str]:
    """`python manage.py test` is `manage.py test`."""
    if program(words) in _INTERPRETERS and not has(words[1:], "--test -c -e -l -n") and not _is_given_code(words):
        script = from_first_operand(words[1:], ("-W", "-X", "-I", "-r", "-d")) or words
        return [re.sub(r"\.[cm]?js$", "", script[0]), *script[1:]]
    return words


def _is_given_code(words: list[str]) -> bool:
    """Then what follows is the program's text, or its arguments, and no script's name."""
    options = words[1 : len(words) - len(from_first_operand(words[1:], ("-W", "-X", "-I", "-d")))]
    inline = r"-[a-zA-Z]{0,4}[cep]|--(eval|print)(=.*)?" + ("|-r" if program(words) == "php" else "")
    return any(re.fullmatch(inline, option, re.DOTALL) for option in options)


def _environments(names: str) -> list[CheckKind]:
    return [kind for name in names.split(",") for kind in checks_named(name) or ["test"]]


def _by_goals(name: str, arguments: list[str]) -> list[CheckKind]:
    goals = [goal.rpartition(":")[2] for goal in operands(arguments, ("-x", "-pl", "-f", "-p", "-P", "--tests"))]
    skips = re.search(r"-D(skipTests|maven\.test\.skip)(?!=false)|(-x|--exclude-task) test", " ".join(arguments))
    kinds: list[CheckKind] = []
    for goal in goals:
        whole = goal in ("package", "verify", "install", "build")
        if re.search(r"(?i)^(spotless|ktlint|checkstyle|detekt|lint)(?!apply|format)", goal):
            kinds.append("lint")
        elif whole or re.search(r"(?i)compile|^assemble|classes$|jar$", goal):
            kinds += ["build", "test"] if whole and not skips and name != "ant" else ["build"]
        elif re.search(r"^test|Test$|-test$|^check$", goal):
            kinds.append("build" if skips else "test")
    return list(dict.fromkeys(kinds))
