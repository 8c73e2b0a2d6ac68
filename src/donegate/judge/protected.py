"""The one place that knows which paths judge an agent's work, and so are not the agent's to change.

Each pattern is searched in a path relative to the workspace. The eval script uses them too, so they keep to
what Python and POSIX extended regular expressions read alike.
"""

_NAME = "(^|/)"
_SCRIPT = "[cm]?[jt]sx?"

# Whole names only: `django/test/`, `sympy/testing/` and `src/_pytest/` are library code.
TESTS = "|".join(
    [
        "^(test|testing|spec|src/test)/",
        _NAME + "(tests|__tests__|__snapshots__|__mocks__|testdata|src/test)/",
        # Not Java or Kotlin, where a package of the library may have such a name.
        _NAME + rf"(test|spec)/.*\.({_SCRIPT}|rb|php|json|snap)$",
        _NAME + r"(test_[^/]*|tests|[^/]*_tests?)\.py$",
        r"^test\.(py|" + _SCRIPT + ")$",
        rf"\.(test|spec|test-d)\.{_SCRIPT}$",
        r"_(test\.go|test\.rb|spec\.rb)$",
        _NAME + r"(snapshots/.*\.snap$|resources/test/)",
        r"^(caddytest/integration/|features/(.*\.feature$|(support|step_definitions)/))",
    ]
)

RUNNER_CONFIG = _NAME + "({})$".format(
    "|".join(
        [
            r"conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.?mypy\.ini|pyrightconfig\.json",
            r"\.?ruff\.toml|\.flake8",
            rf"(jest|vitest|karma|playwright|eslint)\.(config|conf|setup|workspace)\.({_SCRIPT}|json)",
            r"\.mocharc\.[a-z]+|\.eslintrc(\.[a-z]+)?|tsconfig(\.[a-z]+)?\.json|\.npmrc",
            r"jasmine\.json|mocha\.opts|(setupTests|(test|vitest)-setup)\.[a-z]+",
            r"runtest(-[a-z]+)?|gradlew|mvnw|\.mvn/.*|cucumber\.ya?ml",
            r"\.rspec(-local)?|phpunit(\.dist)?\.xml(\.dist)?|\.cargo/config(\.toml)?",
        ]
    )
)

# Python looks in the working folder first, so a new module there can stand in for the runner or for
# something that the runner imports before any test.
_RUNNER_MODULES = (
    "pytest|_pytest|py|pluggy|iniconfig|unittest|doctest|nose|tox|mypy|ruff|coverage|xdist"
    "|argparse|difflib|fnmatch|gettext|runpy|traceback|pprint|pkgutil|importlib"
)

# These count only as new files.
RUNNER_HOOKS = "|".join(
    [
        RUNNER_CONFIG,
        _NAME + r"(site|user)customize(\.pyc?$|/)",
        rf"^(src/)?({_RUNNER_MODULES})(\.pyc?$|\.([^/]*\.)?so$|/__(init|main)__\.pyc?$)",
        r"\.(dist|egg)-info/entry_points\.txt$",
    ]
)

MIXED = _NAME + r"(package\.json|pyproject\.toml|setup\.cfg|[Mm]akefile|GNUmakefile)$"
