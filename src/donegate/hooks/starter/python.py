"""Checks for pytest, unittest and Django, in the environment of uv, of Poetry or of a folder."""

import os
import re
import shutil
from collections.abc import Iterator
from shlex import quote
from typing import Any

from donegate.hooks.starter.folder import Folder, table, under
from donegate.judge.check import Check

_PYPROJECT = "pyproject.toml"
_MANIFESTS = (_PYPROJECT, "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt", "Pipfile")
_TESTS = r"(^|/)(test_[^/]*|tests?|[^/]*_test)\.py$"
_RECIPES = ("Makefile", "justfile", "Justfile", "tox.ini")


def python_checks(top: Folder) -> Iterator[Check]:
    projects = [top, *(project for project in top.projects(*_MANIFESTS) if project != top)]
    for project in projects:
        inner = [other for other in projects if project in other.above]
        tests = project.files(_TESTS, without=inner)
        filled = {file: text for file in tests if "def test" in (text := project.text(file))}
        settings = project.text(*_MANIFESTS, *project.files(r"^[^/]*requirements[^/]*(/[^/]*)?\.txt$"))
        is_configured = project.has("pytest.ini") or re.search(r"^\[(tool[.:])?pytest", settings, re.M)
        if not (filled or (is_configured and (tests or not inner))):
            continue
        managed = project.files(r"(^|/)manage\.py$", without=inner)
        needs_pytest = is_configured or project.files(r"(^|/)conftest\.py$", without=inner)
        if managed and not needs_pytest and "pytest-django" not in settings:
            site = project / (os.path.dirname(min(managed, key=len)) or ".")
            yield site.check(_python(project, site, False), "manage.py test --noinput")
        elif needs_pytest or _names_pytest(settings) or not all(map(_suits_unittest, filled.values())):
            stops = re.search(r"addopts\s*=\s*(\[[^]]*|.*)(?<![\w-])(-[vsq]*x|--exitfirst|--maxfail)", settings)
            apart = [os.path.relpath(one.path, project.path) for one in inner if one.files(_TESTS)]
            options = ["--maxfail=0" if stops else "", *(quote(f"--ignore={path}") for path in apart)]
            yield project.check(_python(project, project, True), "-m pytest --continue-on-collection-errors", *options)
        else:
            for search in sorted({_discovery(project, file) for file in filled}):
                yield project.check(_python(project, project, False), "-m unittest", search)


def _names_pytest(requirements: Any) -> bool:
    """Its plug-ins bring it along."""
    return re.search(r"(?<![\w.-])pytest(?![\w.])", str(requirements), re.I) is not None


def _suits_unittest(test: str) -> bool:
    is_pytests = re.search(r"^((async )?def test|class Test\w*(\(object\))?:|(import|from) pytest)", test, re.M)
    return not is_pytests


def _discovery(project: Folder, test: str) -> str:
    """unittest looks only in packages, and only for test*.py."""
    start, name = os.path.split(test)
    while start and project.has(f"{start}/__init__.py"):
        start = os.path.dirname(start)
    options = (f" -s {quote(start)}" if start else "") + ("" if name.startswith("test") else " -p '*_test.py'")
    return f"discover{options}" if options else ""


def _python(project: Folder, cwd: Folder, pytest: bool) -> str:
    for folder in (project, *project.above):
        tools = table(folder.data(_PYPROJECT, "tool"))
        if folder.on_disk("uv.lock").exists() or ("uv" in tools and not folder.has("poetry.lock")):
            return _uv(project, folder, pytest)
        if folder.has("poetry.lock") or "poetry" in tools:
            return _poetry(folder, pytest)
        for name in (".venv", "venv", "env"):
            if os.path.exists(folder.on_disk(f"{name}/bin/python")):
                return os.path.relpath(f"{folder.path}/{name}/bin/python", cwd.path)
    return "python" if shutil.which("python") else "python3"


def _uv(project: Folder, root: Folder, pytest: bool) -> str:
    manifest, shared = project.data(_PYPROJECT) or root.data(_PYPROJECT), root.data(_PYPROJECT)
    theirs, own = (table(under(one, "dependency-groups")) for one in (shared, manifest))
    groups = {name: [theirs.get(name), own.get(name)] for name in theirs | own}
    defaults = under(manifest, "tool", "uv", "default-groups") or ["dev"]
    given = [under(one, "project", "dependencies") for one in (manifest, shared)]
    given += [under(one, "tool", "uv", "dev-dependencies") for one in (manifest, shared)]
    given += [groups.pop(name) for name in list(groups) if defaults == "all" or repr(name) in str(defaults)]
    optional = {("--group", name): needs for name, needs in groups.items()}
    extras = table(under(manifest, "project", "optional-dependencies"))
    # Frozen, it leaves the lock file alone. But a clone lacks one that git ignores.
    options = ["--frozen"] if root.has("uv.lock") else []
    options += ["--all-packages"] if under(shared, "tool", "uv", "workspace") else []
    if extras and not under(shared, "tool", "uv", "conflicts") and _installs_all_extras(root):
        options.append("--all-extras")
        given.append(list(extras.values()))
    else:
        optional |= {("--extra", name): needs for name, needs in extras.items()}
    options += _needed(optional, given, pytest)
    options += ["--with pytest"] if pytest and not _names_pytest([given, list(optional.values())]) else []
    return " ".join(["uv run", *options, "python"])


def _installs_all_extras(root: Folder) -> bool:
    """They may be huge, so only if the project itself does."""
    workflows = map(str, root.top.absolute().glob(".github/workflows/*"))
    return "--all-extras" in root.text(*_RECIPES, *workflows)


def _poetry(project: Folder, pytest: bool) -> str:
    manifest = project.data(_PYPROJECT)
    own, standard = table(under(manifest, "tool", "poetry")), table(under(manifest, "dependency-groups"))
    groups = {name: [under(own, "group", name), standard.get(name)] for name in standard | table(own.get("group"))}
    optional = {("--with", name): groups.pop(name) for name in list(groups) if under(own, "group", name, "optional")}
    extras = table(own.get("extras")) | table(under(manifest, "project", "optional-dependencies"))
    optional |= {("--extras", name): needs for name, needs in extras.items()}
    main = [name for name, need in table(own.get("dependencies")).items() if not under(need, "optional")]
    given = [main, groups, own.get("dev-dependencies"), under(manifest, "project", "dependencies")]
    # `poetry run` installs nothing, and a plain `poetry install` has left these out.
    options = " ".join(_needed(optional, given, pytest))
    return f"poetry install -q {options} && poetry run python" if options else "poetry run python"


def _needed(optional: dict[tuple[str, str], Any], given: Any, pytest: bool) -> list[str]:
    """The groups and extras that are named for tests, and one with pytest if it would still be missing."""
    chosen = [key for key in optional if key[1] in ("test", "tests", "testing")]
    if pytest and not _names_pytest([given, *map(optional.get, chosen)]):
        holders = (key for key, needs in optional.items() if _names_pytest(needs))
        chosen += sorted(holders, key=lambda key: key[1] != "dev")[:1]
    return [f"{option} {quote(name)}" for option, name in chosen]
