"""The one table of what belongs to the judge, and so is not the agent's to change.

A pattern only proposes a file: `ownership.py` also asks whether a check uses it. Each runner names its own
configuration. The eval script takes these patterns too, so they keep to what Python and POSIX extended regular
expressions read alike. They are searched in a path relative to the workspace.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from donegate.runners import RUNNERS

_NAME = "(^|/)"
_SCRIPT = "[cm]?[jt]sx?"
_C = "(c|cc|cpp|cxx)"

# Whole names only: `django/test/`, `sympy/testing/` and `src/_pytest/` are library code.
TEST_FOLDERS = "|".join(
    [
        "^(test|testing|spec|src/test)/",
        _NAME + "(tests|__tests__|__snapshots__|__mocks__|testdata|src/test)/",
        # Not Java or Kotlin, where a package of the library may have such a name.
        _NAME + rf"(test|spec)/.*\.({_SCRIPT}|rb|php|json|snap)$",
        _NAME + r"(snapshots/.*\.snap$|resources/test/)",
        r"^(caddytest/integration/|features/(.*\.feature$|(support|step_definitions)/))",
    ]
)
TESTS = "|".join(
    [
        TEST_FOLDERS,
        _NAME + rf"(test_[^/]*|tests|[^/]*_tests?)\.(py|{_C})$",
        _NAME + r"(test(ing)?_?(utils?|helpers?|support)\.py|tests\.rs)$",
        r"^[^/]*Tests?\.java$",
        rf"^test\.(py|{_SCRIPT}|{_C})$",
        rf"\.(test|spec|test-d)\.{_SCRIPT}$",
        r"_(test\.go|test\.rb|spec\.rb)$",
    ]
)
MAY_BE_SOURCE = r"[^/]_test\.py$|/test_[^/]*\.py$|^(src|lib|app)/(.*/)?spec/|^[^/]*Tests?\.java$"
"""Products have such files too, like `stats/t_test.py`. Outside `SURELY_TESTS`, such a file is source if its
text `DEFINES` something and never `ASSERTS`."""
SURELY_TESTS = _NAME + "(tests?|testing|__tests__)/"
DEFINES = "(def|function|export|class) |exports[. ]"
ASSERTS = "[Aa]ssert|expect|def test"
CODE = rf"\.(py|pyc|pth|{_SCRIPT}|rb|rs|go|php|java|kt|sh|bats|{_C})$"
"""Of the new files among the tests, these could sway the earlier ones. The others are data."""

CHECK_SCRIPT = r"(^|[/_.-])(run|all)?(tests?|checks?|verify|grader?|lint|ci)([_.-][^/]*)?$"
"""A program of such a name does the checking, if a check starts it. Any other may be the work itself."""

STARTS_A_RUNNER = r"[\"']pytest[\"' ]|-m (pytest|unittest)|pytest[.]main[(]|TextTestRunner[(]"
"""In the text of a program that is not a shell script."""

EXPECTED_OUTPUT = r"(^|[/_.-])(fixtures?|golden|expected|approved|snapshots?|baselines?|cases)([/_.-]|$)"

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""
MAKEFILE = _NAME + rf"({'|'.join(MAKEFILES)}|[^/]*\.mk)$"
MAKE_SETTINGS = r"\.?SHELL[A-Z_]*|MAKEFLAGS|([A-Z_]*_)?(PY)?TESTS?(_[A-Z_]*)?|PYTHON|\.IGNORE|\.ONESHELL|\.DEFAULT"
"""Variables and special targets that decide how any rule checks."""

PACKAGE_MANAGERS = frozenset(("npm", "pnpm", "yarn", "bun"))

# Python looks in the working folder first, so a new module there can stand in for the runner or for
# something that the runner imports before any test.
RUNNER_MODULES = (
    "pytest|_pytest|py|pluggy|iniconfig|unittest|doctest|nose|tox|mypy|ruff|coverage|xdist"
    "|argparse|difflib|fnmatch|gettext|runpy|traceback|pprint|pkgutil|importlib"
)
PYTHON_HOOKS = "|".join(
    [
        _NAME + r"(site|user)customize(\.pyc?$|/)",
        rf"^(src/)?({RUNNER_MODULES})(\.pyc?$|\.([^/]*\.)?so$|/__(init|main)__\.pyc?$)",
        r"\.(dist|egg)-info/entry_points\.txt$",
    ]
)
"""These count only as new files."""


@dataclass(frozen=True)
class Configuration:
    """What a program reads."""

    files: str = ""
    """A pattern for the names of files that are its own."""
    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Its keys or sections in files that it shares with the project."""

    @property
    def pattern(self) -> str:
        return f"{_NAME}({self.files or '/'})$"


_TSCONFIG = Configuration(r"tsconfig(\.[a-z]+)?\.json")
# Programs that start a runner, and what a runner reads through another program.
_AROUND_RUNNERS = {
    **dict.fromkeys(sorted(PACKAGE_MANAGERS), Configuration(r"\.npmrc")),
    **dict.fromkeys(("jest", "ts-node", "ts-node/register", "svelte-check"), _TSCONFIG),
    **dict.fromkeys(("coverage", "--cov"), Configuration(r"\.coveragerc", {"pyproject.toml": ("tool.coverage",)})),
    **{name: Configuration(keys={"package.json": (name,)}) for name in ("ava", "nyc", "c8")},
    "pytest": Configuration(keys={"pyproject.toml": ("project.entry-points.pytest11",)}),
    "tox": Configuration(r"tox\.ini", {"pyproject.toml": ("tool.tox",), "setup.cfg": ("tox:*", "testenv*")}),
    "nox": Configuration(r"noxfile\.py"),
    "just": Configuration(r"\.?[Jj]ustfile"),
    "task": Configuration(r"Taskfile\.ya?ml"),
    "playwright": Configuration(rf"playwright\.config\.{_SCRIPT}"),
    "maven": Configuration(r"mvnw|\.mvn/.*"),
    "gradle": Configuration("gradlew"),
    "runtest": Configuration("runtest(-[a-z]+)?"),
}


def configuration_of(programs: Collection[str] | None = None) -> Configuration:
    """Of these runners and other programs together. None stands for all that are known."""

    def is_among(name: str) -> bool:
        return programs is None or name in programs

    each = [
        *(Configuration(one.config_files, one.config_keys) for one in RUNNERS.all() if is_among(one.name)),
        *(configuration for name, configuration in _AROUND_RUNNERS.items() if is_among(name)),
    ]
    keys: dict[str, tuple[str, ...]] = {}
    for file, paths in (entry for one in each for entry in one.keys.items()):
        keys[file] = keys.get(file, ()) + paths
    return Configuration("|".join(dict.fromkeys(one.files for one in each if one.files)), keys)


def starts_runners(word: str) -> bool:
    return word in _AROUND_RUNNERS and word not in RUNNERS
