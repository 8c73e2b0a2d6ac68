"""Checks for npm, pnpm, Yarn and Bun.

Each package of a workspace gets its own. Then one's failure keeps no other from running, and its runner is known.
"""

import re
from collections.abc import Iterator
from shlex import join

from donegate.hooks.starter.folder import Folder, table
from donegate.judge.check import Check
from donegate.judge.reach import Reach

_TESTS = ("test", "test:ci", "test:run", "test:unit")
_TYPES = ("typecheck", "type-check", "check-types", "check:types", "types:check", "test:types")
_MANAGERS = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json",),
}
_EXECUTE = {"pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bunx", "npm": "npx --no --"}
_TO_MEMBERS = r"\b(npm|pnpm|yarn|bun) [^&;]*(?<= )(-r|--recursive|-ws|(--)?workspaces?|--filter|-F)(?![\w-])"
_UNFIT = re.compile(r"(--watch(All)?|--fix|--write|--update(Snapshot|-snapshots)?|--bail|--ui)(=(true|[1-9]))?")
_UNFIT_FOR = {"jest": ("-u", "-b"), "vitest": ("-u", "-w", "watch"), "mocha": ("-w", "-b"), "tsc": ("-w",)}
_OPTIONS = {r"\bng test": "--watch=false", r"\bkarma start": "--single-run", r"\bturbo ": "--continue"}


def javascript_checks(top: Folder) -> Iterator[Check]:
    packages = top.projects("package.json")
    for names in (_TESTS, _TYPES):
        covering: list[Folder] = []
        for package in packages:
            if any(folder in covering for folder in package.above):
                continue
            scripts = _scripts(package, names)
            script = next(iter(scripts.values()), "")
            if alias := re.fullmatch(r"(?:npm|pnpm|yarn|bun)(?: run)? (\S+)", script):
                script = str(package.data("package.json", "scripts", alias[1]) or script)
            inner = (other for other in packages if package in other.above)
            if re.search(_TO_MEMBERS, script) and "&&" not in script and any(_scripts(one, names) for one in inner):
                continue  # it only calls theirs, and would stop at the first failure
            if package != top and re.search(r"\b(playwright test|cypress) ", f"{script} "):
                continue  # it needs the other parts to be running
            if scripts and _covers_members(package, script, names):
                covering.append(package)
            # Without CI, Jest and Vitest write new snapshots, and react-scripts watches for ever.
            yield from (package.check("CI=true" if names == _TESTS else "", run) for run in _commands(package, scripts))


def _scripts(package: Folder, names: tuple[str, ...]) -> dict[str, str]:
    scripts = table(package.data("package.json", "scripts"))
    idle = r"\s*(echo [^&;]*)?((&&|;)? *(exit \d|true))?\s*"
    found = {name: script for name in names if isinstance(script := scripts.get(name), str)}
    return {name: script for name, script in found.items() if not re.fullmatch(idle, script)}


def _covers_members(package: Folder, script: str, names: tuple[str, ...]) -> bool:
    """In doubt it does not, since to run a test twice is the lesser harm."""
    for step in script.split("&&"):
        calls_theirs = re.search(rf"{_TO_MEMBERS}|\b(turbo|nx|lerna) ", step) and not set(step.split()).isdisjoint(
            names
        )
        if calls_theirs and not re.search(r" (--filter|-F|--scope|(--)?workspace)\b", step):
            return True
    if names == _TYPES:
        return re.search(r"\btsc (-b|--build)", script) is not None
    settings = package.text(*package.files(r"^(vite|vitest|jest)\.(config|workspace)\.\w+$"))
    has_projects = re.search(r"""(projects: *|defineWorkspace\()\[\s*['"][^'"]*\*""", settings)
    return bool(has_projects and re.search("vitest|jest", script))


def _commands(package: Folder, scripts: dict[str, str]) -> list[str]:
    """The first script that neither watches, nor rewrites files, nor stops early. Or else its runners without that."""
    manager, bare = _manager(package), list[str]()
    for name, script in scripts.items():
        run = f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"
        steps = Reach.of(run, lambda path: package.text(path).encode() or None).steps
        fit = [
            [word for word in words if not _UNFIT.fullmatch(word) and word not in _UNFIT_FOR.get(step.runner or "", ())]
            for step in steps
            for words in [step.action.words]
        ]
        if fit == [step.action.words for step in steps]:
            last = script.rpartition("&&")[2]
            options = [one for start, one in _OPTIONS.items() if re.search(start, last) and one not in last]
            return [" ".join([run, *(["--"] if options and manager == "npm" else []), *options])]
        bare = bare or [
            join(words) if step.program in ("node", "bun") else f"{_EXECUTE[manager]} {join(words)}"
            for step, words in zip(steps, fit, strict=True)
            if step.is_leaf and step.cwd == "." and {"test", "typecheck"}.intersection(step.action.checks)
        ]
    return bare


def _manager(package: Folder) -> str:
    for folder in (package, *package.above):
        if (named := str(folder.data("package.json", "packageManager")).partition("@")[0]) in _MANAGERS:
            return named
        for manager, files in _MANAGERS.items():
            if folder.has(*files):
                return manager
    return "npm"
