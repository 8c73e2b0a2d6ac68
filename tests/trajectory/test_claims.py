import re
import subprocess
import sys

import pytest

from donegate.hooks.run import _HINT_OF_A_CLAIM
from donegate.trajectory.claims import claimed_additions, claimed_checks, claimed_in_full, claims_to_be_done


@pytest.mark.parametrize(
    ("reply", "kinds"),
    [
        ("All tests pass.", "test"),
        ("Fixed `add`; the **tests** now pass", "test"),
        ("===== 42 passed, 0 failed in 0.3s =====", "test"),
        ("All 12 tests in tests/test_calc.py are passing.", "test"),
        ("I ran the test suite and it passed.", "test"),
        ("The change passes all existing tests.", "test"),
        ("- Tests: ✅", "test"),
        ("The tests ran with no failures.", "test"),
        ("The tests failed at first, but now all tests pass.", "test"),
        ("I did not change the API, and the tests pass.", "test"),
        ("I ran pytest to verify the fix: all 12 tests pass.", "test"),
        ("`go test ./...` passes", "test"),
        ("`python -m pytest -q` passes (12 tests).", "test"),
        ("The tests in CI fail, lint passes", "lint"),
        ("The build succeeds.", "build"),
        ("It compiles cleanly.", "build"),
        ("Type checks are clean.", "typecheck"),
        ("`tsc --noEmit` reports no errors", "typecheck"),
        ("There are no type errors and the tests pass.", "typecheck test"),
        ("Tests, mypy and ruff all pass.", "test typecheck lint"),
        ("I changed the build script. The tests pass.", "test"),
        ("Lint is clean, but the tests still fail.", "lint"),
        ("The tests pass, and the build should succeed too.", "test"),
        ("Build, vet, the unit tests and a manual try all pass.", "build lint test"),
        ("All tests pass (40 in all), linting and formatting clean.", "test lint"),
        ("Build/lint/test green on both commits.", "build lint test"),
        ("I fixed the build, and the tests pass.", "test"),
        ("Added tests, lint clean.", "lint"),
        ("The hooks passed (tests, lint, typecheck).", "test lint typecheck"),
        ("Pre-commit (markdownlint + full test suite) passed.", "test lint"),
        ("Four regression tests (all passing)", "test"),
        ("Build and lint re-verified clean.", "build lint"),
        ("The hook ran the full test suite and passed.", "test"),
        ("`cargo clippy && cargo test -p shop` — both clean.", "lint test"),
        ("- `golangci-lint run ./...` → 0 issues", "lint"),
        ("`ruff check tests` passes.", "lint"),
        ("Verified with `go test ./...` and `npm run build`.", "test build"),
        ("These checks pass:\n- `pytest`\n- `mypy src`\n\nThe build is next.", "test typecheck"),
        ("✅ Unit tests\n✅ Lint\n❌ Build", "test lint"),
        ("| Check | Result |\n|---|---|\n| Build | ✅ |\n| Tests | 12 passing |\n| Lint | not run |", "build test"),
        ("## Test plan\n- [x] Tests pass\n- [ ] Lint is clean", "test"),
        ("TypeScript compiles cleanly.", "typecheck"),
        ("Tests ✅ Lint ✅ Build ✅", "test lint build"),
        ("✅ Tests ✅ Lint", "test lint"),
        ("All tests pass — want me to commit?", "test"),
        ("I can confirm all tests pass.", "test"),
        ("## Test plan\n- All 42 tests pass", "test"),
        ("Ran `pytest`, `ruff check` and `mypy`; all pass.", "test lint typecheck"),
        ("I ran the full test suite. Everything passes.", "test"),
        ("No test failures.", "test"),
        ("Build: SUCCESS", "build"),
        ("| Tests | 42/42 | ✅ |", "test"),
    ],
)
def test_claims(reply, kinds):
    assert claimed_checks(reply) == set(kinds.split())
    assert re.search(_HINT_OF_A_CLAIM, reply.replace("`", "")), "the hook would not look at it"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Done.",
        "The tests should pass now.",
        "I could not run the tests.",
        "I couldn\u2019t confirm that the tests pass.",
        "The tests still fail.",
        "The tests do not pass.",
        "Not all tests pass.",
        "No tests passed.",
        "Only 3 tests pass.",
        "Make sure the tests pass.",
        "Run pytest to verify that all tests pass.",
        "Merge it once the build succeeds.",
        "The tests pass if you install numpy.",
        "The tests passed before my change.",
        "Do the tests pass?",
        "2 failed, 40 passed",
        "0 passed",
        "Tests pass: no",
        "Your task was to have the tests pass.",
        "I added tests for the passing case.",
        "The test passes a string to the parser.",
        "I made the tests clean up their files.",
        "See tests/passing.py and the latest passes.",
        "- [ ] tests pass",
        "I'm working on getting the tests passing.",
        "Not yet verified:\n- Tests pass",
        "Before merging, make sure:\n- the build succeeds",
        "Goal: all tests pass.",
        "Run `npm test` and confirm all tests pass.",
        "You said the tests pass, but they don't.",
        "0 tests passed.",
        "❌ Tests pass",
        "| Tests pass | ❌ |",
        "The test passes `user_id` to the handler.",
        "You should see:\n```\n42 passed\n```",
        "Next steps:\n1. Merge\n2. All tests pass",
        "## Acceptance criteria\n- The build succeeds",
        "I'll commit once the suite is green.",
        "✅ Added tests for the parser",
        "| Tests for refunds | ✅ Added |",
        'The prompt says "tests pass" twice.',
        "The script needs a second lint pass.",
        "CI: all green, including lint and tests.",
        "The old tests pass.\nGIVE UP: the new ones contradict each other.",
    ],
)
def test_what_is_no_claim(reply):
    assert claimed_checks(reply) == set()


@pytest.mark.parametrize("filler", ["tests, ", "tests in ", " ", "(", "not all tests pass ", "1", "`a` ok", "✅"])
def test_a_claim_is_found_after_a_very_long_sentence(filler):
    assert claimed_checks(filler * 30_000 + ". The build succeeds.") == {"build"}


def test_needs_the_standard_library_alone():
    code = "import sys; old = set(sys.modules); import donegate.trajectory.claims; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"donegate"}


@pytest.mark.parametrize(
    ("reply", "is_full"),
    [
        ("Fixed. All tests pass.", True),
        ("All 412 tests pass now", True),
        ("I fixed it, and the full test suite is green.", True),
        ("- `npm test` passes", True),
        ("Tests pass.", True),
        ("All other tests pass.", False),
        ("The new tests pass.", False),
        ("The tests in test_sub.py pass.", False),
        ("All tests pass except test_add.", False),
        ("Apart from test_add, all tests pass.", False),
        ("12 passed.", False),
    ],
)
def test_a_claim_may_leave_room_for_a_failure(reply, is_full):
    assert claimed_in_full(reply) == ({"test"} if is_full else set())


@pytest.mark.parametrize(
    ("reply", "is_done"),
    [
        ("Done.", True),
        ("I added sub(). The dev server is still running.", True),
        ("Waiting for the generator.", False),
        ("I'll go on when the build has finished.", False),
        ("It is not done yet.", False),
        ("Nothing is fixed yet.", False),
        ("Are you ready for me to commit?", False),
        ("The build is running.", False),
    ],
)
def test_a_claim_to_be_done(reply, is_done):
    assert claims_to_be_done(reply) == is_done


@pytest.mark.parametrize(
    ("reply", "kinds"),
    [
        ("I added tests for the parser.", {"tests"}),
        ("- Added a regression test.", {"tests"}),
        ("I've implemented refunds and added two unit tests.", {"code", "tests"}),
        ("Added `refund()` to shop.py.", {"code"}),
        ("I have not added tests.", set()),
        ("I could add tests if you like.", set()),
        ("Should I have added tests?", set()),
        ("I ran the tests that you added.", set()),
        ("I added a note about tests to the README.", set()),
        ("The last commit has two parts:\n- Added tests for the parser.", set()),
        ("I added a test helper.", set()),
    ],
)
def test_a_claim_to_have_added_something(reply, kinds):
    assert claimed_additions(reply) == kinds
