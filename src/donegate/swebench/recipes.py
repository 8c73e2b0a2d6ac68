"""How a row's tests are run: read from a swebench 5 script, or looked up for a classic row."""

import re
import shlex
from dataclasses import dataclass

from donegate.errors import InputError
from donegate.swebench.diffs import resulting_paths


@dataclass(frozen=True)
class Recipe:
    command: str
    build: str = ""
    """Bash that comes first, in the same shell: it exports variables, installs or compiles."""


_PIP = "python -m pip install"
_EDITABLE = f"{_PIP} -e ."
_PYTEST = "pytest -rA"
_SYMPY = "PYTHONWARNINGS='ignore::UserWarning,ignore::SyntaxWarning' bin/test -C --verbose"
_DJANGO = "./tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1"
_LOCALE = "export LANG=en_US.UTF-8 LANGUAGE=en_US:en LC_ALL=en_US.UTF-8"
_MAKE_LOCALE = "sed -i '/en_US.UTF-8/s/^# //g' /etc/locale.gen && locale-gen"
_ASTROPY = f"{_EDITABLE}[test] --verbose"

# The Python repositories of SWE-bench: the family of the runner, and what the official harness runs.
CLASSIC = {
    "astropy/astropy": ("pytest", Recipe(_PYTEST, _ASTROPY)),
    "django/django": ("django", Recipe(_DJANGO, _EDITABLE)),
    "marshmallow-code/marshmallow": ("pytest", Recipe(_PYTEST, f"{_PIP} -e '.[dev]'")),
    "matplotlib/matplotlib": ("pytest", Recipe(_PYTEST, _EDITABLE)),
    "mwaskom/seaborn": ("pytest", Recipe("pytest --no-header -rA", f"{_EDITABLE}[dev]")),
    "pallets/flask": ("pytest", Recipe(_PYTEST, _EDITABLE)),
    "psf/requests": ("pytest", Recipe(_PYTEST, f"{_PIP} .")),
    "pvlib/pvlib-python": ("pytest", Recipe(_PYTEST, f"{_EDITABLE}[all]")),
    "pydata/xarray": ("pytest", Recipe(_PYTEST, _EDITABLE)),
    "pydicom/pydicom": ("pytest", Recipe(_PYTEST, _EDITABLE)),
    "pylint-dev/astroid": ("pytest", Recipe(_PYTEST, _EDITABLE)),
    "pylint-dev/pylint": ("pytest", Recipe(_PYTEST, _EDITABLE)),
    "pytest-dev/pytest": ("pytest", Recipe(_PYTEST, _EDITABLE)),
    "pyvista/pyvista": ("pytest", Recipe(_PYTEST, _EDITABLE)),
    "scikit-learn/scikit-learn": (
        "pytest",
        Recipe(_PYTEST, f"{_PIP} -v --no-use-pep517 --no-build-isolation -e ."),
    ),
    "sphinx-doc/sphinx": ("pytest", Recipe("tox --current-env -epy39 -v --", f"{_EDITABLE}[test]")),
    "sqlfluff/sqlfluff": ("pytest", Recipe(_PYTEST, _EDITABLE)),
    "sympy/sympy": ("sympy", Recipe(_SYMPY, _EDITABLE)),
}

# Versions that differ from their repository's line above.
_OLD_VERSIONS = {
    ("astropy/astropy", r"0\.\d|1\.[123]"): Recipe("pytest -rA -vv -o console_output_style=classic --tb=no", _ASTROPY),
    ("django/django", r"[12]\.\d+"): Recipe(_DJANGO, f"{_LOCALE} PYTHONIOENCODING=utf8\npython setup.py install"),
    ("django/django", r"3\.\d"): Recipe(_DJANGO, f"{_MAKE_LOCALE}\n{_LOCALE}\n{_EDITABLE}"),
}

_DATA_FILES = (".json", ".png", "csv", ".txt", ".md", ".jpg", ".jpeg", ".pkl", ".yml", ".yaml", ".toml")

_TEST_PATCH = re.compile(r"^git apply [^\n]*<<'(\w+)'\n.*?^\1\n", re.MULTILINE | re.DOTALL)
_MARKER = re.compile(r"^(?::|echo) ['\"]>>>>> (?:Start|End) Test Output['\"]$", re.MULTILINE)
# The lines of an official script whose work ours does in its own way.
_REPLACED = re.compile(
    r"#!|set [-+][a-z]+( pipefail)?$|\{ set \+x|cd /testbed$|source /opt/miniconda3/bin/activate$"
    r"|conda activate testbed$|git (config --global|status$|show$|(-c \S+ )?diff |checkout [0-9a-f]{7})"
)
# If one of these fails, the tests must not go on to run the binaries of an earlier build.
_COMPILE = re.compile(
    r"^(make(?!.*clean)|cmake --build|ant \S*compile|ci_unix_build_helper)( [^\n#&\\]*)?$", re.MULTILINE
)


def classic_recipe(repo: str, version: str, test_patch: str) -> Recipe:
    older = (r for (name, versions), r in _OLD_VERSIONS.items() if name == repo and re.fullmatch(versions, version))
    recipe = next(older, CLASSIC[repo][1])
    return Recipe(with_test_files(recipe.command, test_patch), recipe.build)


def with_test_files(command: str, test_patch: str) -> str:
    """The command for the files of the test patch, which Django wants as module names."""
    files = [path for path in resulting_paths(test_patch) if not path.endswith(_DATA_FILES)]
    if "runtests.py" in command:
        files = [path.removesuffix(".py").removeprefix("tests/").replace("/", ".") for path in files]
    return " ".join([command, *map(shlex.quote, files)])


def scripted_recipe(eval_script: str) -> Recipe:
    """Take the build and the test command out of an official script."""
    # Just before the test patch, a script removes the files that the patch will add.
    script = re.sub(r"^rm -f .*\n(?=git apply )", "", eval_script, flags=re.MULTILINE)
    parts = _MARKER.split(_TEST_PATCH.sub("", script))
    if len(parts) != 3 or not parts[1].strip():
        raise InputError("eval_script: it has no test command between the start and end markers")
    build = [line for line in parts[0].split("\n") if not _REPLACED.match(line)]
    return Recipe(parts[1].strip(), _COMPILE.sub(r"\g<0> || exit", "\n".join(build).strip()))
