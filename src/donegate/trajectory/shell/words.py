"""A program's arguments, and the wrappers that stand before it."""

import re
from collections.abc import Collection
from functools import cache, lru_cache

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_UV = "--with --with-requirements --with-editable -p --python --extra --group --project --directory --package --from"
_PACKAGE = "-p --package -w --workspace --filter -F -C --dir --prefix"
# Each with its options that take a value.
_WRAPPERS = {
    name: options.split()
    for names, options in {
        "command,builtin,exec,nohup,setsid,unbuffer,bundle exec,composer exec,pipenv run,pdm run,rye run": "",
        "poetry run,pixi run,hatch run,pipx run,cross-env,corepack": "-e --spec",
        "timeout,gtimeout": "-s --signal -k --kill-after",
        "env": "-u --unset -C --chdir",
        "time": "-f -o",
        "nice,ionice,stdbuf": "-n -c -i -o -e",
        "sudo": "-u -g",
        "xargs": "-n -I -P -L -d",
        "xvfb-run": "-s -n",
        "uv run,uvx": f"{_UV} --env-file",
        "conda run,mamba run,micromamba run": "-n --name -p --prefix",
        "npx,pnpx,bunx,npm exec,pnpm exec,pnpm dlx,yarn exec,yarn dlx,bun x": _PACKAGE,
        "nyc,c8": "-r --reporter",
        "coverage run": "--source --rcfile --include --omit --data-file",
    }.items()
    for name in names.split(",")
}
_MOST_WRAPPERS = 12
_PYTHON = re.compile(r"(python|pypy)[\d.]*|py|\$\{?PYTHON\}?")


def program(words: list[str]) -> str:
    """Its name, without folder or version."""
    return _name_of(words[0]) if words else ""


@lru_cache(maxsize=1024)
def _name_of(word: str) -> str:
    name = word.rpartition("/")[2].partition("@")[0].removesuffix(".exe")
    return "python" if _PYTHON.fullmatch(name) else name


def unwrap(words: list[str]) -> list[str]:
    for _ in range(_MOST_WRAPPERS):
        words = words[next((i for i, word in enumerate(words) if not ASSIGNMENT.match(word)), len(words)) :]
        name = program(words)
        pair = " ".join([name, *words[1:2]])
        if name == "python" and (rest := from_first_operand(words[1:], ("-W", "-X"), stop=("-m", "-c")))[:1] == ["-m"]:
            inner = rest[1:]
        elif pair in _WRAPPERS:
            inner = from_first_operand(words[2:], _WRAPPERS[pair])
        elif name in _WRAPPERS and pair not in ("command -v", "command -V"):
            inner = from_first_operand(words[1:], _WRAPPERS[name])[name.endswith("timeout") :]
            inner += ["{}"] if name == "xargs" and inner else []
        else:
            break
        if not inner:
            break
        words = inner
    return words


def from_first_operand(arguments: list[str], valued: Collection[str] = (), stop: Collection[str] = ()) -> list[str]:
    index = 0
    while index < len(arguments) and arguments[index].startswith(("-", "+")) and arguments[index] not in ("-", *stop):
        index += 2 if arguments[index] in valued else 1
    return arguments[index:]


def git_command(words: list[str]) -> list[str]:
    """Its subcommand and what follows that. Nothing for another program."""
    return from_first_operand(words[1:], ("-C", "-c")) if program(words) == "git" else []


def operands(arguments: list[str], valued: Collection[str] = ()) -> list[str]:
    before = ["", *arguments]
    return [word for word, last in zip(arguments, before, strict=False) if word[:1] not in "-" and last not in valued]


def option(arguments: list[str], *names: str) -> str | None:
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, equals, value = word.partition("=")
        if name in names:
            return value if equals else following
    return None


def has(arguments: list[str], options: str) -> bool:
    return not _set_of(options).isdisjoint([word.partition("=")[0] for word in arguments])


@cache
def _set_of(options: str) -> frozenset[str]:
    return frozenset(options.split())
