"""The families of test runners. A new one is a module here with a `RUNNER`, and a line in `FAMILIES`."""

import re
from importlib import import_module

from donegate.errors import InputError
from donegate.runners.base import Runner

# Each module, with the names that rows give it as `log_parser` (with or without `parse_log_` in front).
FAMILIES = {
    "pytest": "pytest pytest_options pytest_v2 astroid astropy flask marshmallow matplotlib pvlib pydicom"
    " pylint pyvista requests scikit seaborn sphinx sqlfluff xarray",
    "sympy": "sympy",
    "unittest": "unittest django",
    "jest": "jest immutable_js calypso react_pdf",
    "vitest": "vitest",
    "karma": "karma chart_js",
    "mocha": "mocha p5js",
    "jasmine": "jasmine marked",
    "tap": "tap",
    "go": "go gotest",
    "cargo": "cargo",
    "maven": "maven",
    "gradle": "gradle gradle_custom",
    "ant": "ant",
    "phpunit": "phpunit",
    "minitest": "minitest ruby_unit",
    "rspec": "rspec rspec_transformed_json",
    "cucumber": "cucumber jekyll",
    "googletest": "googletest",
    "doctest": "doctest",
    "jq": "jq",
    "micropython": "micropython micropython_test",
    "redis": "redis",
}

# What gives a family away in a command or a test's id, for rows that name no parser. The first match counts.
_SIGNS = {
    "unittest": r"\b(runtests\.py|manage\.py test|django(-admin)? test|-m ?unittest)(\s|$)|^\w+ \([\w.]+\)$",
    "pytest": r"\bpy\.?test(\s|$)|\.py::",
    "sympy": r"\bsympy\.test\(|\bbin/test\s.{0,1000}\bsympy/",
}


def runner_named(log_parser: str) -> Runner:
    for family, names in FAMILIES.items():
        if log_parser.removeprefix("parse_log_") in names.split():
            runner: Runner = import_module(f"{__name__}.{family}").RUNNER
            return runner
    raise InputError(f"log_parser: {log_parser!r} is not known; the families are {', '.join(FAMILIES)}")


def guess_family(text: str) -> str | None:
    return next((family for family, sign in _SIGNS.items() if re.search(sign, text)), None)
