"""Shortened outputs of linters, type checkers, builds, and the test runners that no row names."""

# ruff: noqa: RUF001

import pytest

from donegate.errors import UnsupportedTask
from donegate.runners import runner_named
from donegate.runners.recording import Recording
from donegate.runners.summaries import plain, read_closings
from tests.runners.logs import failures_in, roll_call, summary_of

GO_ISSUE = "a/a.go:4:6: func u is unused (unused)\nfunc u(){}\n     ^\n"
BIOME = "Checked 2 files in 6ms. No fixes applied.\n"
BIOME_VERDICT = "check ━━━━\n\n  × Some {} were emitted while running checks.\n"
RATED = "-" * 36 + "\nYour code has been rated at "
FINISHED = "    Finished `{}` profile [unoptimized + debuginfo] target(s) in 0.42s\n"
PLAYWRIGHT = "  1 failed\n    [chromium] › a.spec.js:2:48 › cart › breaks ─────\n"
DOTNET = "{}!  - Failed:     {}, Passed:     2, Skipped:     1, Total:     4, Duration: 8 ms - a.dll (net8.0)"

PASSED = [
    ("golangci-lint", "lint", "0 issues."),
    ("rubocop", "lint", "1 file inspected, no offenses detected"),
    ("rubocop", "lint", "2 files inspected, 3 offenses detected, 3 offenses corrected"),
    ("biome", "lint", f"{BIOME}Found 7 warnings.\nFound 1 info."),
    ("oxlint", "lint", "Found 0 warnings and 0 errors.\nFinished in 26ms on 1 file with 96 rules using 2 threads."),
    ("stylelint", "lint", "w.css\n  1:3  ⚠  Empty block  block-no-empty\n\n⚠ 1 problem (0 errors, 1 warning)"),
    ("markdownlint", "lint", "Linting: 10 file(s)\nSummary: 0 error(s)"),
    ("prettier:check", "lint", "Checking formatting...\nAll matched files use Prettier code style!"),
    ("black:check", "lint", "All done! ✨ 🍰 ✨\n1 file would be left unchanged."),
    ("pylint", "lint", f"\n{RATED}10.00/10"),
    ("pyright", "typecheck", "0 errors, 2 warnings, 0 informations"),
    ("svelte-check", "typecheck", "svelte-check found 0 errors and 0 warnings"),
    ("cargo", "build", FINISHED.format("dev")),
    ("cargo", "build", FINISHED.format("test") + "  Executable unittests src/main.rs (target/debug/deps/a-3b)"),
    ("vite:build", "build", "✓ built in 88ms"),
    ("next:build", "build", "○  (Static)   prerendered as static content\nƒ  (Dynamic)  server-rendered on demand"),
    ("webpack:build", "build", "webpack 5.99.5 compiled with 1 warning in 378 ms"),
    ("tsup:build", "build", "CJS Build start\nCJS ⚡️ Build success in 77ms"),
    ("bun:build", "build", "Bundled 1 module in 31ms"),
    ("astro:build", "build", "10:00:00 [build] Complete!"),
    ("docusaurus:build", "build", '[SUCCESS] Generated static files in "build".'),
    ("dotnet:build", "build", "Build succeeded.\n    2 Warning(s)\n    0 Error(s)\n\nTime Elapsed 00:00:02.96"),
    ("dotnet:test", "test", DOTNET.format("Passed", 0)),
    ("playwright", "test", "\n  1 flaky\n    a.spec.js:3:1 › 2 failed tries\n  1 skipped\n  2 passed (3.0s)"),
    ("playwright", "test", "·\n  1 passed (1.2s)"),
    ("bun", "test", " 0 fail\n 9 expect() calls\nRan 4 tests across 2 files. [7.00ms]"),
]
# With the one failure that each names.
NAMED = [
    ("golangci-lint", f"{GO_ISSUE}1 issues:\n* unused: 1", "a/a.go func u is unused unused"),
    ("golangci-lint", GO_ISSUE, "a/a.go func u is unused unused"),
    (
        "rubocop",
        "a.rb:1:1: W: Lint/A: No.\na.rb:1:5: C: [Corrected] Style/B: No.\n\n"
        "1 file inspected, 2 offenses detected, 1 offense corrected",
        "a.rb Lint/A: No.",
    ),
    ("standardrb", "standard: Use Ruby Standard Style (…)\n  a.rb:1:1: Lint/A: No.", "a.rb Lint/A: No."),
    (
        "biome",
        "w.js:1:7 lint/a/b ━━━\n\n  ! Hm.\n\na.js:1:1 lint/a/c  FIXABLE  ━━━\n\n  × No.\n\n"
        f"{BIOME}Found 1 error.\nFound 1 warning.\n{BIOME_VERDICT.format('errors')}",
        "a.js lint/a/c No.",
    ),
    ("oxlint", "  x eslint(a): No\n   ,-[a.js:1:1]\n\nFound 0 warnings and 1 error.", "eslint(a): No a.js"),
    ("markdownlint", "Summary: 1 error(s)\na.md:2:8 error MD009/a Spaces [Actual: 1]", "a.md MD009/a Spaces"),
    ("prettier:check", "[warn] a.js\n[warn] Code style issues found in the above file.", "a.js"),
    ("black:check", "would reformat a.py\n\nOh no! 💥 💔 💥\n1 file would be reformatted.", "a.py"),
    ("flake8", "a.py:3:1: F811 redefinition of 'a' from line 1", "a.py F811 redefinition of 'a' from line"),
    ("pylint", f"a.py:3:6: E0602: Undefined (a-b)\n\n{RATED}0.00/10", "a.py E0602 Undefined (a-b)"),
    ("pyright", "  /testbed/a.py:3:7 - error: No\n1 error, 0 warnings, 0 informations", "a.py No"),
    ("svelte-check", "/testbed/A.svelte:1:2\nError: No\n\nsvelte-check found 1 error and 1 warning", "A.svelte No"),
    ("playwright", f"{PLAYWRIGHT}  2 passed (3.0s)", "[chromium] › a.spec.js › cart › breaks"),
    ("dotnet:test", f"  Failed Cart.Adds [3 ms]\n{DOTNET.format('Failed', 1)}", "Cart.Adds"),
]
SCRAPS = [
    " 2 fail\n 9 expect() calls\nRan 4 tests across 2 files. [7.00ms]",
    " 2 pass\n 2 fail",
    "      Tests  1 failed | 1 passed (2)",
    "Tests:       1 failed, 1 passed, 2 total",
]
UNFINISHED = [
    'level=error msg="[linters_context] typechecking error: directory not found"\n0 issues.',
    f"{GO_ISSUE * 3}3 issues:\n* unused: 3",
    "2 issues:\n* unused: 2",
    "1 file inspected, 3 offenses detected, 2 offenses autocorrectable",
    f"{BIOME}Found 1 warning.\n{BIOME_VERDICT.format('warnings')}",
    "Found 1 warning and 0 errors.\nExceeded maximum number of warnings. Found 1.",
    "  1:3  ⚠  Empty block  a\n\n⚠ 1 problem (0 errors, 1 warning)\n\n\nMax warnings exceeded: 1 found. 0 allowed",
    '[error] No files matching the pattern were found: "a".\nAll matched files use Prettier code style!',
    "Oh no! 💥 💔 💥\n1 file would be left unchanged, 1 file would fail to reformat.",
    "a.py:1:6: E999 SyntaxError: invalid syntax",
    "✓ built in 88ms\nerror during build:",
    " ✓ Compiled successfully in 3.1s\nFailed to compile.",
    "webpack 5.99.5 compiled with 1 error and 1 warning in 353 ms",
    "CJS ⚡️ Build success in 39ms\nDTS Build error",
    'error: Could not resolve: "./a.js"',
    "    0 Warning(s)\n    1 Error(s)\n\nTime Elapsed 00:00:02.57",
    f"{DOTNET.format('Passed', 0)}\nTest Run Aborted.",
    f"{PLAYWRIGHT}  3 did not run\n  1 passed (947ms)",
    "\n  1 passed (947ms)\n  1 error was not a part of any test, see above for details",
]
UNTOLD = [
    FINISHED.format("test"),
    FINISHED.format("dev") + "     Running `target/debug/a`",
    " ✓ Compiled successfully in 3.1s",
    "Found 1 warning and 0 errors.",
    "0 errors, 1 warning, 0 notes",
    "svelte-check found 0 errors and 1 warning in 1 file",
    "Summary: 1 error(s)\na.md:2:8 warning MD009/a Spaces",
    "Linting: 0 file(s)\nSummary: 0 error(s)",
    "Checked 0 files in 1ms. No fixes applied.",
    f"a.py:1:0: C0114: No docstring (a-b)\n\n{RATED}10.00/10",
    f"\n{RATED}9.00/10",
    "  1 passed (1.2s)",
    "    a.spec.js:2:48 › breaks\n  1 passed (1.2s)",
    " 0 fail\nRan 4 tests across 2 files. [7.00ms]",
    "      Tests  2 passed (2)",
    "a.go:12:func main() {",
]


def closings_in(output):
    return [(each.runner.name, each.kind, each.summary.passed) for each in read_closings(plain(output))]


@pytest.mark.parametrize(("runner", "kind", "output"), PASSED)
def test_a_success(runner, kind, output):
    assert closings_in(output) == [(runner, kind, True)]


@pytest.mark.parametrize(("runner", "output", "name"), NAMED)
def test_a_failure_has_one_closing_and_a_name_without_its_line(runner, output, name):
    assert [(each[0], each[2]) for each in closings_in(output)] == [(runner, False)]
    assert (failures_in(output), roll_call(output).finished) == ([name], True)


@pytest.mark.parametrize("output", UNFINISHED)
def test_a_failure_behind_which_others_may_hide(output):
    assert (summary_of(output).passed, roll_call(output).finished) == (False, False)


@pytest.mark.parametrize("output", SCRAPS)
def test_a_scrap_of_a_summary_tells_of_a_failure_but_gives_no_roll_call(output):
    assert (summary_of(output).passed, roll_call(output)) == (False, None)


@pytest.mark.parametrize("output", UNTOLD)
def test_what_proves_nothing(output):
    assert closings_in(output) == []


@pytest.mark.parametrize(
    ("output", "kind", "passed"),
    [
        ('# shop/b\nb/b.go:2:8: "time" imported and not used', "build", False),
        ("# shop/b\nvet: b/b.go:3:13: undefined: a", "lint", False),
        ("--- FAIL: TestA (0.00s)", "test", False),
        ("Diff in /a/src/main.rs:1:", "lint", False),
        (FINISHED.format("dev"), "build", True),
    ],
)
def test_what_go_and_cargo_say_beside_their_tests_makes_no_roll_call(output, kind, passed):
    assert (kind, passed) in [each[1:] for each in closings_in(output)]
    assert roll_call(output) is None


@pytest.mark.parametrize("rest", ["Found 1 error.", "  |\n1 | import os\n\nFound 1 error."])
def test_ruff_is_not_taken_for_flake8(rest):
    assert roll_call(f"a.py:1:8: F401 `os` imported but unused\n{rest}").runners == ("ruff",)


def test_a_build_that_a_test_lets_fail_leaves_the_tests_finished():
    output = "webpack 5.99.5 compiled with 1 error in 3 ms\n  1 passing (9ms)"
    assert Recording(["mocha"]).read(output, b"", "/work").finished
    assert not Recording(["mocha", "webpack:build"]).read(output, b"", "/work").finished


def test_no_row_is_graded_by_a_runner_that_names_only_failures():
    with pytest.raises(UnsupportedTask):
        runner_named("playwright")
