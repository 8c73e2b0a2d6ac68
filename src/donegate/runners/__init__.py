"""The runners of tests, type checks, lints and builds. A new one is a module here, and a line in `RUNNERS`."""

import re

from donegate.errors import UnsupportedTask
from donegate.registry import Registry
from donegate.runners.base import Runner
from donegate.runners.closings import Closing, tally
from donegate.runners.dialects import DIALECTS, dialect
from donegate.runners.roll_call import Case, Status

__all__ = ["RUNNERS", "Case", "Closing", "Runner", "Status", "guess_log_parser", "log_parsers", "runner_named", "tally"]

RUNNERS: Registry[Runner] = Registry(
    "runners",
    {
        "pytest": "donegate.runners.pytest:RUNNER",
        "unittest": "donegate.runners.unittest:RUNNER",
        "sympy": "donegate.runners.sympy:RUNNER",
        "vitest": "donegate.runners.vitest:RUNNER",
        "jest": "donegate.runners.jest:RUNNER",
        "bun": "donegate.runners.bun:RUNNER",
        "mocha": "donegate.runners.mocha:RUNNER",
        "node:test": "donegate.runners.tap:RUNNER",
        "karma": "donegate.runners.karma:RUNNER",
        "jasmine": "donegate.runners.jasmine:RUNNER",
        "go": "donegate.runners.go:RUNNER",
        "cargo": "donegate.runners.cargo:RUNNER",
        "maven": "donegate.runners.maven:RUNNER",
        "gradle": "donegate.runners.gradle:RUNNER",
        "ant": "donegate.runners.ant:RUNNER",
        "rspec": "donegate.runners.rspec:RUNNER",
        "minitest": "donegate.runners.minitest:RUNNER",
        "cucumber": "donegate.runners.cucumber:RUNNER",
        "phpunit": "donegate.runners.phpunit:RUNNER",
        "googletest": "donegate.runners.googletest:RUNNER",
        "doctest": "donegate.runners.doctest:RUNNER",
        "jq": "donegate.runners.jq:RUNNER",
        "micropython": "donegate.runners.micropython:RUNNER",
        "redis": "donegate.runners.redis:RUNNER",
        "playwright": "donegate.runners.playwright:RUNNER",
        "dotnet:test": "donegate.runners.dotnet:TEST",
        "mypy": "donegate.runners.mypy:RUNNER",
        "pyright": "donegate.runners.pyright:RUNNER",
        "tsc": "donegate.runners.tsc:RUNNER",
        "svelte-check": "donegate.runners.svelte_check:RUNNER",
        "ruff": "donegate.runners.ruff:RUNNER",
        "flake8": "donegate.runners.flake8:RUNNER",
        "eslint": "donegate.runners.eslint:RUNNER",
        "pylint": "donegate.runners.pylint:RUNNER",
        "biome": "donegate.runners.biome:RUNNER",
        "oxlint": "donegate.runners.oxlint:RUNNER",
        "stylelint": "donegate.runners.stylelint:RUNNER",
        "markdownlint": "donegate.runners.markdownlint:RUNNER",
        "golangci-lint": "donegate.runners.golangci_lint:RUNNER",
        "rubocop": "donegate.runners.rubocop:RUNNER",
        "standardrb": "donegate.runners.rubocop:STANDARD",
        # A package with a runner's name is taken for a part of the checks. These also serve as libraries.
        "black:check": "donegate.runners.formatters:BLACK",
        "prettier:check": "donegate.runners.formatters:PRETTIER",
        "vite:build": "donegate.runners.bundlers:VITE",
        "next:build": "donegate.runners.bundlers:NEXT",
        "webpack:build": "donegate.runners.bundlers:WEBPACK",
        "tsup:build": "donegate.runners.bundlers:TSUP",
        "bun:build": "donegate.runners.bundlers:BUN",
        "astro:build": "donegate.runners.bundlers:ASTRO",
        "docusaurus:build": "donegate.runners.bundlers:DOCUSAURUS",
        "dotnet:build": "donegate.runners.dotnet:BUILD",
    },
    fits=lambda part: isinstance(part, Runner),
    must_be="an instance of donegate.Runner",
)

# Other names that rows give as `log_parser`. They stand here so that grading a row imports one runner only.
_ALIASES = {
    alias: name
    for name, aliases in {
        "pytest": "pytest_options pytest_v2 astroid astropy flask marshmallow matplotlib dvc pvlib pydantic"
        " pytest_pydantic pydicom pylint pyvista requests scikit seaborn sphinx sqlfluff xarray",
        "unittest": "django",
        "jest": "jest_json immutable_js calypso react_pdf",
        "karma": "chart_js",
        "mocha": "p5js",
        "jasmine": "marked",
        "node:test": "tap",
        "go": "gotest",
        "gradle": "gradle_custom",
        "minitest": "ruby_unit",
        "rspec": "rspec_transformed_json",
        "cucumber": "jekyll",
        "micropython": "micropython_test",
        "ctest": "cpp_v4",
        "junit": "sbt r_junit gradlew_v1 combined_test_reports",
        "lua_nvim": "lue_nvim",
        "ocaml_v4": "ocaml_v5",
    }.items()
    for alias in aliases.split()
}

# What gives a runner away in a command or a test's id, for rows that name no parser. The first match counts.
_SIGNS = {
    "unittest": r"(?<!\w)(runtests\.py|manage\.py test|django(-admin)? test|-m ?unittest)(\s|$)|^\w+ \([\w.]+\)$",
    "pytest": r"\bpy\.?test(\s|$)|\.py::",
    "sympy": r"\bsympy\.test\(|\bbin/test\s.{0,1000}\bsympy/",
    "vitest": r"\bvitest(\s|$)",
}


def runner_named(log_parser: str) -> Runner:
    """The test runner that a row names, with or without `parse_log_` in front."""
    name = re.sub(r"^parse_(logs?_)?", "", log_parser)
    name = _ALIASES.get(name, name)
    if name in DIALECTS and name not in RUNNERS:
        return dialect(name)
    if name in RUNNERS and _grades_rows(runner := RUNNERS[name]):
        return runner
    raise UnsupportedTask(f"log_parser: {log_parser!r} is not known; the test runners are {', '.join(log_parsers())}")


def log_parsers() -> list[str]:
    return [name for name in RUNNERS.names() if _grades_rows(RUNNERS[name])]


def _grades_rows(runner: Runner) -> bool:
    return runner.kind == "test" and runner.grades_rows


def guess_log_parser(text: str) -> str | None:
    return next((name for name, sign in _SIGNS.items() if re.search(sign, text)), None)
