"""A dataset row, in any of the shapes that SWE-bench and its relatives use."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import filterfalse, repeat

from donegate.errors import InputError
from donegate.runners import guess_log_parser, runner_named
from donegate.runners.base import Runner, Status, worst_of
from donegate.swebench.recipes import CLASSIC, Recipe, classic_recipe, scripted_recipe, with_test_files
from donegate.text import is_unicode

Metadata = Mapping[str, object]

_PYTEST_ALIASES = ("parse_log_dvc", "parse_log_pydantic", "parse_log_pytest_pydantic")  # SWE-rebench's and SWE-Gym's
_DURATION = r"(?i) (?:[\[(] ?[\d.]++ ?m?s ?[\])] *+$|in [\d.]++ m?sec\b)"


@dataclass(frozen=True)
class Goal:
    """What it takes to read a log: far less than it takes to run the tests."""

    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    runner: Runner
    fail_only: bool
    """The runner names only the tests that fail."""
    may_be_absent: bool
    """A PASS_TO_PASS test without a result is no failure, as in SWE-bench-Live."""
    rebench_v2: bool
    """Ids may hold the duration of some earlier run, and a skip breaks a PASS_TO_PASS test."""

    @classmethod
    def from_metadata(cls, metadata: Metadata) -> "Goal":
        metadata = as_mapping(metadata)
        if metadata.get("FAIL_TO_PASS") is None:
            raise InputError("FAIL_TO_PASS: the row does not have this key")
        fail_to_pass, pass_to_pass = _tests(metadata, "FAIL_TO_PASS"), _tests(metadata, "PASS_TO_PASS")
        runner = runner_named(_log_parser(metadata, fail_to_pass[:1] + pass_to_pass[:1]))
        if (eval_type := _text(metadata, "eval_type")) not in ("", "pass_and_fail", "fail_only"):
            raise InputError(f"eval_type: it is pass_and_fail or fail_only, not {eval_type!r}")
        if rebench_v2 := _is_rebench_v2(metadata):
            fail_to_pass, pass_to_pass = tuple(map(_untimed, fail_to_pass)), tuple(map(_untimed, pass_to_pass))
        return cls(
            tuple(filterfalse(runner.is_artefact, dict.fromkeys(fail_to_pass))),
            tuple(filterfalse(runner.is_artefact, dict.fromkeys(pass_to_pass))),
            runner,
            fail_only=eval_type == "fail_only",
            may_be_absent=bool(_lines(metadata, "test_cmds")),
            rebench_v2=rebench_v2,
        )

    def statuses_in(self, output: str) -> dict[str, Status]:
        statuses = self.runner.parse(output)
        return worst_of((_untimed(test), status) for test, status in statuses.items()) if self.rebench_v2 else statuses


@dataclass(frozen=True)
class Row:
    instance_id: str
    base_commit: str
    """HEAD if the row names none."""
    patch: str
    test_patch: str
    recipe: Recipe
    goal: Goal

    @classmethod
    def from_metadata(cls, metadata: Metadata) -> "Row":
        """Raises InputError, which names the key that is missing or wrong."""
        metadata = as_mapping(metadata)
        base_commit = _text(metadata, "base_commit") or "HEAD"
        if not re.fullmatch(r"\w[\w./~^-]*", base_commit):
            raise InputError(f"base_commit: {base_commit!r} is not the name of a commit")
        recipe, test_patch = _recipe(metadata), _text(metadata, "test_patch")
        if not is_unicode(commands := recipe.build + recipe.command) or "\0" in commands:
            raise InputError("the row's commands have a null byte or half a surrogate pair, which bash can't be given")
        try:
            test_patch.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            raise InputError("test_patch: it has half a surrogate pair, which is not text") from None
        return cls(
            _text(metadata, "instance_id"),
            base_commit,
            _text(metadata, "patch"),
            test_patch,
            recipe,
            Goal.from_metadata(metadata),
        )


def as_mapping(metadata: Metadata) -> Metadata:
    if not hasattr(metadata, "keys"):  # a pandas row has keys, but is no Mapping
        raise InputError(f"metadata: it must be a dataset row as a dict, not {type(metadata).__name__}")
    return dict(metadata)


def _recipe(metadata: Metadata) -> Recipe:
    test_patch = _text(metadata, "test_patch")
    if command := _lines(metadata, "test_command"):
        return Recipe(command, _lines(metadata, "rebuild_cmds"))
    if _lines(metadata, "test_cmds"):  # they may write to a file, which `print_cmds` then show
        return Recipe(_lines(metadata, "test_cmds", "print_cmds"), _lines(metadata, "rebuild_cmds"))
    config, script, repo = _install_config(metadata), _text(metadata, "eval_script"), _text(metadata, "repo")
    if not (script or _lines(config, "test_cmd") or repo in CLASSIC):
        raise InputError(f"repo: {repo!r} is not a known repository; add test_command and log_parser to the row")
    if not test_patch.strip():
        raise InputError("test_patch: a row without test_command needs this key")
    if script:
        return scripted_recipe(script)
    if command := _lines(config, "test_cmd"):
        if _is_rebench_v2(metadata):  # its command is complete, and its `install` is for building the image
            return Recipe(command)
        return Recipe(with_test_files(command, test_patch), _lines(config, "eval_commands", "install"))
    if not (version := _text(metadata, "version")):
        raise InputError("version: a row without test_command or eval_script needs this key")
    return classic_recipe(repo, version, test_patch)


def _log_parser(metadata: Metadata, some_tests: Iterable[str]) -> str:
    config, repo = _install_config(metadata), _text(metadata, "repo")
    named = (_text(metadata, "log_parser") or _text(metadata, "parser") or _text(config, "log_parser")).strip()
    if "def " in named:  # SWE-bench-Live's newer rows. Only the ids can show that a family reads as it does.
        if guessed := next(filter(None, map(guess_log_parser, some_tests)), None):
            return guessed
        raise InputError("log_parser: it is source code, which is never run; put the name of the runner there")
    if named:
        return "pytest" if named in _PYTEST_ALIASES else named.lower()
    command = _lines(metadata, "test_command") or _lines(metadata, "test_cmds") or _lines(config, "test_cmd")
    if not command and repo in CLASSIC:
        return CLASSIC[repo][0]
    if guessed := next(filter(None, map(guess_log_parser, [*some_tests, command])), None):
        return guessed
    if repo in CLASSIC:
        return CLASSIC[repo][0]
    raise InputError(f"log_parser: add this key, since the test runner of repo {repo!r} is not known")


def _is_rebench_v2(metadata: Metadata) -> bool:
    command = _install_config(metadata).get("test_cmd")
    return command is not None and (not isinstance(command, str) or bool(_text(metadata, "language")))


def _untimed(test: str) -> str:
    return re.sub(_DURATION, "", test).strip()


def _install_config(metadata: Metadata) -> Metadata:
    config = metadata.get("install_config") or {}
    if config != config:  # NaN
        return {}
    if not isinstance(config, Mapping):
        raise InputError(f"install_config: it must be a dict, not {type(config).__name__}")
    return config


def _text(metadata: Metadata, key: str) -> str:
    value = metadata.get(key)
    if value is None or value != value:  # NaN is how pandas says "missing"
        return ""
    if not isinstance(value, str):
        raise InputError(f"{key}: it must be a string, not {type(value).__name__}")
    return value


def _lines(metadata: Metadata, *keys: str) -> str:
    lines = []
    for key in keys:
        value = metadata.get(key)
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        lines += _strings(value, key) if is_list else [_text(metadata, key)]
    return "\n".join(lines).strip()


def _tests(metadata: Metadata, key: str) -> tuple[str, ...]:
    value = metadata.get(key)
    if isinstance(value, str):
        value = _decoded(value)
    return () if value is None and metadata.get(key) is None else tuple(_strings(value, key))


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        import ast  # few rows need it

        try:
            return ast.literal_eval(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):  # the last is its parser's stack
            return text


def _strings(value: object, key: str) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        items = list(value)
        if all(map(isinstance, items, repeat(str))):
            return items
    raise InputError(f"{key}: it must be a list of strings, not {repr(value)[:80]}")
