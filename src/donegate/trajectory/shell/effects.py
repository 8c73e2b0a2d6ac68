"""What a program does to files, with paths as it was given them."""

import re
from collections.abc import Callable

from donegate.trajectory.model import Action
from donegate.trajectory.shell.checks import runs_nothing
from donegate.trajectory.shell.inline import inline_effect
from donegate.trajectory.shell.words import from_first_operand, has, operands, option, program


def _names(text: str) -> set[str]:
    return set(text.split())


# These neither read nor write files, and say nothing of the work.
IDLE = _names("echo printf : true false cd pushd popd pwd export set unset sleep exit return source . local declare")
_HARMLESS = IDLE | _names(
    "[ [[ test which type command whoami id uname date env printenv ps pgrep kill pkill wait free df du nproc wc cut "
    "tr uniq diff cmp comm file stat basename dirname realpath readlink seq read jq column mkdir chmod md5sum "
    "sha256sum trap shift break continue alias ulimit hostname lsof rev paste shopt submit scroll_up scroll_down goto"
)
_READERS = _names("cat head tail nl less more bat tac od xxd hexdump strings open")
_LISTERS = _names("ls tree")
_SEARCHERS = _names("grep egrep fgrep rg ag ack fd search_dir search_file find_file")
_SEARCH_VALUES = _names("-A -B -C -m -e -f -g -t --glob --type --include --exclude --exclude-dir")
_FORMATTERS = _names("black isort rustfmt pyupgrade") | {"ruff format", "cargo fmt", "go fmt", "deno fmt"}
_FIXES = {
    **dict.fromkeys(("ruff", "eslint", "oxlint", "stylelint", "cargo", "golangci-lint"), "--fix --fix-only"),
    **dict.fromkeys(("prettier", "biome", "gofmt", "goimports"), "-w --write --fix --apply"),
    **dict.fromkeys(("autopep8", "yapf", "autoflake", "clang-format"), "-i --in-place"),
    **dict.fromkeys(("rubocop", "standardrb"), "-a -A --autocorrect --autocorrect-all --fix"),
    **dict.fromkeys(("jest", "vitest"), "-u --update --updateSnapshot"),
}
_MANIFESTS = {
    **dict.fromkeys(("cargo add", "cargo remove", "cargo rm"), "Cargo.toml"),
    **dict.fromkeys(("uv add", "uv remove", "poetry add", "poetry remove"), "pyproject.toml"),
    **dict.fromkeys(("yarn add", "yarn remove", "pnpm add", "pnpm remove", "npm uninstall"), "package.json"),
    "go get": "go.mod",
}
_PATCHED = re.compile(r"^(?:\*\*\* (?:\w+ File|Move to): (.+)|(?:\+\+\+|---) (?:[ab]/)?([^\t\n]+))", re.MULTILINE)
_GIT_LOOKS = _names("status diff log show blame branch rev-parse remote config add commit tag fetch push describe")


def effect_of(words: list[str], stdin: str) -> Action:
    name, arguments = program(words), words[1:]
    pair = " ".join([name, *arguments[:1]])
    if name in _HARMLESS:
        return Action("shell", opaque=name in ("source", ".") and not pair.endswith("activate"))
    if name in _READERS:
        files = operands(arguments, ("-n", "-c") if name in ("head", "tail") else ())
        return Action("read", files[:1] if name == "open" else files)
    if name in _LISTERS or name in _SEARCHERS:
        has_pattern = name in _SEARCHERS and not has(arguments, "-e -f --files")
        return Action("search", operands(arguments, _SEARCH_VALUES if name in _SEARCHERS else ("-L",))[has_pattern:])
    if name in _SPECIAL:
        return _SPECIAL[name](arguments, stdin)
    if runs_nothing(words):
        return Action("shell")
    if pair in _MANIFESTS:
        return Action("edit", [_MANIFESTS[pair]])
    formats = (name in _FORMATTERS or pair in _FORMATTERS) and not has(arguments, "--check --check-only --diff -c")
    if formats or has(arguments, _FIXES.get(name, "")):
        return Action("edit", [path for path in operands(arguments, ("--config", "-c")) if re.search("[./]", path)])
    return inline_effect(name, arguments, stdin) or Action("shell", opaque=True)


def _edit(paths: list[str]) -> Action:
    return Action("edit", paths) if paths else Action("shell")


def _sed(arguments: list[str], _: str) -> Action:
    scripts = ("-e", "-f", "--expression")
    files = operands(arguments, scripts)[not has(arguments, " ".join(scripts)) :]
    in_place = any(re.match(r"-[nrEsuz]*i|--in-place", word) for word in arguments)
    return Action("edit" if in_place else "read", files)


def _perl(arguments: list[str], _: str) -> Action:
    if not any(re.match(r"-[\dalnpw]*i", word) for word in arguments):
        return Action("shell", opaque=True)
    return Action("edit", operands(arguments, {word for word in arguments if re.fullmatch(r"-\w*[eE]", word)}))


def _awk(arguments: list[str], _: str) -> Action:
    script, *files = operands(arguments, ("-F", "-v", "-i")) or [""]
    if "inplace" in arguments:
        return Action("edit", files)
    return Action("read", files, opaque=bool(re.search(r'> ?"|system\(', script)))


def _find(arguments: list[str], _: str) -> Action:
    folders = arguments[: next((i for i, word in enumerate(arguments) if word[:1] in "-(!"), len(arguments))]
    if "-delete" in arguments or option(arguments, "-exec", "-execdir") in ("rm", "mv", "sed", "perl"):
        only_caches = re.search(r"__pycache__|\.pyc$", option(arguments, "-name") or "")
        only_reads = option(arguments, "-exec") == "sed" and not any(word.startswith("-i") for word in arguments)
        return Action("shell") if only_caches or only_reads else Action("edit", folders)
    return Action(
        "search", folders, opaque=option(arguments, "-exec") not in {None, *_READERS, *_SEARCHERS, "wc", "ls"}
    )


def _copy(arguments: list[str], _: str) -> Action:
    *sources, target = operands(arguments, ("-m", "--exclude")) or [""]
    if folder := option(arguments, "--target-directory", "-t"):
        return Action("edit", [folder])
    if target.endswith("/") or target in (".", "..") or len(sources) > 1:
        return _edit([f"{target.rstrip('/')}/{source.rstrip('/').rpartition('/')[2]}" for source in sources])
    return _edit([target] if sources else [])


def _patch(arguments: list[str], stdin: str) -> Action:
    if has(arguments, "--dry-run --check --stat --numstat --cached"):
        return Action("shell")
    paths = [(moved or changed).strip() for moved, changed in _PATCHED.findall("\n".join([stdin, *arguments]))]
    return Action("edit", [path for path in paths if path != "/dev/null"])


def _git(arguments: list[str], stdin: str) -> Action:
    verb, *rest = from_first_operand(arguments, ("-C", "-c")) or ["status"]
    paths = rest[rest.index("--") + 1 :] if "--" in rest else operands(rest, ("-s", "--source"))
    match verb:
        case "apply" | "am":
            return _patch(rest, stdin)
        case "grep" | "ls-files":
            return Action("search")
        case "checkout" | "switch" if has(rest, "-b -B -c") and len(paths) < 2:
            return Action("shell")
        case "checkout":
            return Action("edit", [path for path in paths if "--" in rest or "." in path])
        case "restore" | "rm" | "mv":
            return _edit([] if has(rest, "--staged --cached") and not has(rest, "--worktree") else paths)
        case "reset" | "clean":
            return Action("edit" if has(rest, "--hard -f -fd -df -fdx -xdf") else "shell")
        case "switch" | "merge" | "rebase" | "revert" | "cherry-pick" | "pull":
            return Action("edit")
    return Action("shell", opaque=verb not in _GIT_LOOKS)


def _editor(arguments: list[str], _: str) -> Action:
    return Action("read" if arguments[:1] == ["view"] else "edit", arguments[1:2])


def _output(*options: str) -> Callable[[list[str], str], Action]:
    return lambda arguments, _: _edit([p for p in [option(arguments, *options)] if p and p not in ("-", "/dev/null")])


_SPECIAL: dict[str, Callable[[list[str], str], Action]] = {
    "sed": _sed,
    "perl": _perl,
    "find": _find,
    "git": _git,
    "sort": _output("-o"),
    "curl": _output("-o", "--output"),
    "dd": _output("of"),
    "mv": lambda arguments, _: _edit(operands(arguments)[:-1] + _copy(arguments, "").paths),
    "tee": lambda arguments, _: _edit([path for path in operands(arguments) if not path.startswith("/dev/")]),
    **dict.fromkeys(("awk", "gawk"), _awk),
    **dict.fromkeys(("cp", "ln", "install", "rsync"), _copy),
    **dict.fromkeys(("rm", "touch", "truncate", "unlink"), lambda arguments, _: _edit(operands(arguments, ("-s",)))),
    **dict.fromkeys(("patch", "apply_patch", "applypatch"), _patch),
    # SWE-agent's commands
    "str_replace_editor": _editor,
    "create": lambda arguments, _: Action("edit", arguments[:1]),
    **dict.fromkeys(("edit", "insert", "append"), lambda *_: Action("edit")),
}
