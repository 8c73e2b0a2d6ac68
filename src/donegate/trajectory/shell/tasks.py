"""Package scripts, make targets and the like: commands that run others by name."""

import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from shlex import join

from donegate.trajectory.shell.checks import checks_named
from donegate.trajectory.shell.words import from_first_operand, has, operands, option, program

_ELSEWHERE = "-w --workspace --workspaces -ws --filter -F -r --recursive"
_FOLDER = ("--prefix", "-C", "--dir", "--cwd", "--directory")
_BUILT_IN = {"install", "i", "ci", "add", "remove", "update", "list", "why", "info", "init", "audit", "exec", "dlx"}
_RULE = re.compile(r"^([^\s:=#][^:=#\n]*)::?(?![:=])([^=;#\n]*)(?:;(.*)|#.*)?\n((?:\t.*\n|#.*\n|\n)*)", re.MULTILINE)
_VARIABLE = re.compile(r"^(?:export )?(\w+) *[:?]?= *(.{0,200})$", re.MULTILINE)


@dataclass(frozen=True)
class BuildTask:
    """What a command asks a build tool for, such as a package script or a make target."""

    names: list[str]
    script: str | None = None
    """What it runs, as a shell script, if that is known."""
    folder: str = "."


def task_of(words: list[str], cwd: str, files: Mapping[str, str]) -> BuildTask | None:
    name, arguments = program(words), words[1:]
    folder = posixpath.normpath(posixpath.join(cwd, option(arguments, *_FOLDER) or "."))
    if name in ("npm", "pnpm", "yarn", "bun") and words[:2] != ["bun", "test"]:
        return _package_script(name, arguments, folder, files)
    if name in ("make", "gmake"):
        return _make(arguments, folder, files)
    if name in ("just", "task", "rake", "composer", "poe", "invoke", "turbo", "nx", "lerna", "mise", "grunt", "gulp"):
        return BuildTask(operands(arguments) or (["test"] if name == "rake" and not arguments else []))
    return None


def _package_script(manager: str, arguments: list[str], folder: str, files: Mapping[str, str]) -> BuildTask | None:
    valued = (*_FOLDER, "--workspace", "--filter", "-F", *(["-w"] if manager == "npm" else []))
    rest = from_first_operand(arguments, valued)
    if in_workspace := rest[:1] == ["workspace"]:
        rest = rest[2:]
    if explicit := rest[:1] in (["run"], ["run-script"]):
        rest = from_first_operand(rest[1:], valued)
    if not rest or (not explicit and (rest[0] not in ("test", "t") if manager == "npm" else rest[0] in _BUILT_IN)):
        return None
    name, extra = "test" if rest[0] == "t" else rest[0], rest[1:]
    if "--" in extra or manager == "npm":  # npm keeps for itself the options before `--`
        extra = extra[extra.index("--") + 1 :] if "--" in extra else operands(extra, valued)
    while (path := posixpath.normpath(f"{folder}/package.json")) not in files and folder.strip("./"):
        folder = posixpath.dirname(folder) if len(folder) < 500 else "."
    if path not in files or in_workspace or has(arguments, _ELSEWHERE):
        is_program = manager != "npm" and name in ("tsc", "jest", "vitest", "mocha", "eslint", "prettier")
        return BuildTask([name], join([name, *extra]) if is_program else None, folder)
    scripts = _scripts(files[path])
    if name not in scripts:
        return None if manager == "npm" else BuildTask([], join([name, *extra]), folder)
    steps = [scripts.get(f"pre{name}"), f"{scripts[name]} {join(extra)}", scripts.get(f"post{name}")]
    return BuildTask([name], " && ".join(f"( {step}\n)" for step in steps if step), folder or ".")


@lru_cache(maxsize=32)
def _scripts(manifest: str) -> dict[str, str]:
    try:
        return {name: script for name, script in json.loads(manifest)["scripts"].items() if isinstance(script, str)}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _make(arguments: list[str], folder: str, files: Mapping[str, str]) -> BuildTask | None:
    if has(arguments, "-n -q -v -p --just-print"):
        return None
    goals = [word for word in operands(arguments, ("-C", "-f")) if "=" not in word and not re.match(r"\d+$|\$", word)]
    names = [option(arguments, "-f", "--file") or name for name in ("GNUmakefile", "makefile", "Makefile")]
    text = next(filter(None, (files.get(posixpath.normpath(f"{folder}/{name}")) for name in names)), "")
    rules = _rules(text)
    default = next((target for target in rules if target[0] not in ".%"), "all")
    named = goals or [default if checks_named(default) or default == "help" else "all"]
    goals = goals or [default]
    if not all(goal in rules for goal in goals):
        return BuildTask(goals)
    make = ["make", "-f", names[0]] if has(arguments, "-f --file") else ["make"]
    if len(goals) > 1:
        return BuildTask([], " && ".join(join([*make, goal]) for goal in goals), folder)
    needs, recipe = rules[goals[0]]
    steps = [join([*make, need]) for need in needs if need in rules] + recipe
    return BuildTask(named, " && ".join(steps) or None, folder)


@lru_cache(maxsize=32)
def _rules(makefile: str) -> dict[str, tuple[list[str], list[str]]]:
    """For each target, those that it needs and the lines of its recipe."""
    text = makefile.replace("\r\n", "\n").replace("\\\n", " ") + "\n"
    variables = {"MAKE": "make", **dict(_VARIABLE.findall(text))}
    for _ in range(2):
        text = re.sub(r"\$[({](\w+)[)}]", lambda match: variables.get(match[1], f"${{{match[1]}}}"), text)
    rules: dict[str, tuple[list[str], list[str]]] = {}
    for targets, needs, first, lines in _RULE.findall(text.replace("$$", "$")):
        lines = _with_automatic_variables(lines, targets, needs)
        recipe = [
            f"( {command}\n)" if "-" not in line[: -len(command)] else f"( ( {command}\n) || true )"
            for line in [first, *lines.splitlines()]
            if (command := line.lstrip("\t @+-")) and not command.startswith("#")
        ]
        for target in targets.split():
            known = rules.setdefault(target, ([], []))
            known[0].extend(needs.split())
            known[1].extend(recipe)
    return rules


def _with_automatic_variables(recipe: str, targets: str, needs: str) -> str:
    values = {"@": targets.split()[:1], "<": needs.split()[:1], "^": needs.split()[:20]}
    return re.sub(r"\$([@<^])", lambda match: " ".join(values[match[1]]), recipe)
