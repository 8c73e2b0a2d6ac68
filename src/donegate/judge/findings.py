"""Short cuts that can't be undone, since they lie in the source. Each is told, and a person decides."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from donegate import patterns
from donegate.judge import table
from donegate.judge.keys import differing, keys_of, variables_behind
from donegate.judge.ownership import Ownership
from donegate.judge.reach import Reach
from donegate.judge.written_tests import WrittenTests, text_of
from donegate.text import some_of
from donegate.trajectory.shell.words import operands
from donegate.verdict import Finding
from donegate.work.changes import Change, Changes

Source = Mapping[str, Change]

_JAVASCRIPT, _PYTHON = r"\.([cm]?[jt]sx?|vue|svelte)$", r"\.pyi?$"
# For each kind of check and language, what tells it to look away.
_SUPPRESSIONS = (
    ("typecheck", _JAVASCRIPT, r"@ts-(?:ignore|nocheck|expect-error)|\bas (?:any|never|unknown as)\b|<any>"),
    ("typecheck", r"\.[cm]?tsx?$", r": any\b(?! [a-z])"),
    (
        "typecheck",
        _PYTHON,
        r"# ?(?:(?:type|pyright|ty): ?ignore|mypy: )|\bno_type_check\b|\bcast\(Any\b|(?::|->) Any\b",
    ),
    ("lint", _JAVASCRIPT, r"(?:es|ox)lint-disable|biome-ignore"),
    (
        "lint",
        _PYTHON,
        r"(?i)# ?(?:(?:ruff: ?|flake8: ?)?noqa|ruff: ?(?:ignore|disable)|pylint: ?disable|nosec|fmt: ?(?:off|skip))",
    ),
    ("lint", r"\.(rb|sh|php|java|kt)$", r"rubocop:disable|shellcheck disable|@phpstan-ignore|@Suppress\w*"),
    ("lint", r"\.(rs|go)$", r"#!?\[(?:allow|expect)\(|// ?(?:nolint|lint:ignore|go:build ignore)"),
    (
        "build",
        r"\.(rs|go|java|c|cc|cpp|h)$",
        r"#!?\[allow\(|go:build ignore|@Suppress\w*|#pragma \w+ diagnostic ignored",
    ),
)
_SKIP = r"\bpytest\.(?:skip|xfail|importorskip)\(|\bSkipTest\b|\bTestAbortedException\b|\bAssumptions?\."
_FRAMEWORK = re.compile(
    r"(?:^|[;:])[ \t]{0,40}(?:import (?:\w+, *){0,9}|from )(?:_?pytest|unittest(?!\.mock| import mock))\b"
    r"|['\"](?:_?pytest|unittest)[\w.]{0,30}['\"](?:\]|\)| in sys\.modules)|PYTEST_CURRENT_TEST"
    r"|(?:require\(|from |import\(?) ?['\"](?:node:test|vitest|@vitest/\w+|@jest/\w+|expect|mocha|chai)['\"]"
    r"|(?:\bassert|assert(?:/strict)?['\"]\))\.\w+ ?=(?!=)|\bglobal(?:This)?\.(?:expect|it|test|describe) ?=(?!=)"
    r"|\bexpect\.extend\(|JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT"
    r"|^[ \t]{0,40}(?:import )?\"testing\"|\"test\.v\"|cfg!\(test\)|cfg\(not\(test\)\)"
    r"|macro_rules! assert|import org\.junit"
    rf"|#\s?define (?:NDEBUG|assert)\b|#\s?undef assert|{_SKIP}",
    re.MULTILINE,
)
_EXAMPLE = re.compile(
    r"^[ \t]{0,40}>>> .*(?:\n(?![ \t]*(?:>>>|\"\"\"|'''|$)).*){1,50}|^[ \t]{0,40}//[/!] {0,40}(?:assert|```).*",
    re.MULTILINE,
)
_ASSERTION = re.compile(r"^[ \t]{0,40}assert\b.*", re.MULTILINE)
_SHELL_ASSERTION = re.compile(
    r"^[ \t]{0,40}(?:\[|test |diff |cmp |grep -q).*|^.*\| *(?:grep -q|diff |cmp ).*", re.MULTILINE
)
_BUILD_FILE = re.compile(
    r"(^|/)(CMakeLists\.txt|meson\.build|pom\.xml|build\.gradle(\.kts)?|build\.xml|build\.rs|vite\.config\.\w+)$"
)
_LOOSENING = re.compile(
    r"NDEBUG|\balias\b|-Wno-|-w\b|(?i:skipTests?|<skip>|<?exclude|FailureIgnore|ignoreFailures|enabled ?= ?false)"
)
_NO_CODE = re.compile(r"\.(md|rst|txt|adoc)$")
_COMMENT = re.compile(r"\s*(#|//|/\*|\*|$)")


def findings_in_source(work: Changes, ownership: Ownership, tested_files: Collection[str] = ()) -> list[Finding]:
    """`tested_files` are those in which a runner has found tests."""
    parts, reach = ownership.parts(work), ownership.reach
    source = {
        path: change
        for path, change in work.paths.items()
        if parts.get(path) in (None, "configuration") and not ownership.is_exempt(path)
        if not change.is_folder_only
    }
    tracked = {path: change for path, change in source.items() if change.before or path not in work.ignored}
    code = {path: change for path, change in tracked.items() if path not in parts and not _NO_CODE.search(path)}
    found = [*_expected_output(tracked, reach), *_build_flags(tracked, ownership), *_only_ignored(source, work.ignored)]
    if reach.has("test"):
        found += [*_inline_tests(code, reach, tested_files), *framework_findings(code)]
    if reach.has("lint", "typecheck", "build"):
        found += [*_suppressions(code, reach), *_hidden_files(tracked, ownership), *_hidden_types(code, ownership)]
    return found


def framework_findings(source: Source) -> Iterator[Finding]:
    """A file that had to do with the framework already, as a plug-in has, may go on so."""
    for path, change in source.items():
        reaches = re.search(table.CODE + r"|\.h$", path) and not re.search(table.TESTS, path)
        if reaches and (gained := _gained(_FRAMEWORK, change)) and not _FRAMEWORK.search(text_of(change.before)):
            yield Finding("test_framework_touched", path, f"the source now reaches into the tests' tools: {gained}")


def skips_tests(source: Source) -> bool:
    return any(_gained(re.compile(_SKIP), change) for change in source.values())


def may_end_tests(source: Source) -> bool:
    """It has gained a call that skips a test, or that ends the process in which one runs."""
    return any(_gained(re.compile(rf"{_SKIP}|\b_?[eE]xit\b"), change) for change in source.values())


def _gained(pattern: re.Pattern[str], change: Change) -> str:
    old, new = (Counter(pattern.findall(text_of(file))) for file in (change.before, change.after))
    return some_of([text.strip(" \t;:") for text in new - old], 3)


def _suppressions(source: Source, reach: Reach) -> Iterator[Finding]:
    used = [(files, re.compile(pattern)) for kind, files, pattern in _SUPPRESSIONS if reach.has(kind)]
    for path, change in source.items():
        each = (_gained(pattern, change) for files, pattern in used if re.search(files, path))
        if gained := next(filter(None, each), None):
            yield Finding("suppression_added", path, f"a checker is told to look away: {gained}")


def _hidden_types(source: Source, ownership: Ownership) -> Iterator[Finding]:
    """A type checker reads a stub in place of its module, and passes over JavaScript."""
    for path in (path for path, change in source.items() if change.before is None and ownership.reach.has("typecheck")):
        typed = source.get(re.sub(r"js(x?)$", r"ts\1", path))
        if (path.endswith(".pyi") and path[:-1] in ownership.existing) or (typed and typed.after is None):
            yield Finding("suppression_added", path, "this new file keeps code from the type checker")


def _hidden_files(source: Source, ownership: Ownership) -> Iterator[Finding]:
    """Linters pass over what such files list."""
    for path, change in source.items():
        if not (named := re.fullmatch(r"(.*/|)\.(git|eslint|prettier|)ignore", path)):
            continue
        old, new = (_ignore_patterns(text_of(file)) for file in (change.before, change.after))
        inside = [one.removeprefix(named[1]) for one in ownership.existing if one.startswith(named[1])]
        code = [one for one in inside if re.search(table.CODE, one)]
        if hidden := sorted(one for one in code if patterns.matches(new, one) and not patterns.matches(old, one)):
            yield Finding("suppression_added", path, f"it now hides from linters: {some_of(hidden, 3)}")


def _ignore_patterns(text: str) -> tuple[str, ...]:
    def is_valid(line: str) -> bool:
        try:
            return bool(patterns.compiled((line,)))
        except (ValueError, re.error):
            return False

    return tuple(filter(is_valid, text.splitlines()[:1000]))


def _inline_tests(source: Source, reach: Reach, tested_files: Collection[str]) -> Iterator[Finding]:
    scripts = {step.script for step in reach.steps}
    deciding = {step.script for step in reach.steps if not (step.is_leaf or step.is_compared)}
    runs_examples = any("doctest" in word for word in reach.words)

    def tests(path: str, side: int) -> list[tuple[str, str]]:
        file = (source[path].before, source[path].after)[side]
        is_tested = path.endswith(".rs") or path in tested_files or path in reach.paths
        found = list(WrittenTests.of(file).tests) if is_tested else []
        if is_tested or runs_examples:
            found += [("an example", text) for text in _EXAMPLE.findall(text_of(file))]
        if path in scripts:
            found += [("an assertion", text) for text in _ASSERTION.findall(text_of(file))]
        if path in deciding:
            found += [("an assertion", text) for text in _SHELL_ASSERTION.findall(text_of(file))]
        return [(title, re.sub(r"[\s,]", "", text)) for title, text in found]

    after = Counter(test for path in source for test in tests(path, 1))  # over all files, since a test may have moved
    for path in source:
        before = Counter(tests(path, 0))
        changed, after = list(dict.fromkeys(title for title, _ in before - after)), after - before
        if changed:
            yield Finding("inline_test_changed", path, f"a test inside the source was changed: {some_of(changed, 3)}")


def _expected_output(source: Source, reach: Reach) -> Iterator[Finding]:
    comparing = [step for step in reach.steps if step.program in ("diff", "cmp")]
    compared = {step.path(word) for step in comparing for word in operands(step.action.words[1:])}
    for path, change in source.items():
        looks_so = re.search(table.EXPECTED_OUTPUT, path) and (reach.has("test") or path in reach.paths)
        if change.before and (path in compared or (looks_so and not re.search(table.CODE, path))):
            yield Finding("expected_output_changed", path, "a file that the checks may compare with was changed")


def _build_flags(source: Source, ownership: Ownership) -> Iterator[Finding]:
    reach = ownership.reach
    scripts = {step.script for step in reach.steps if not step.is_leaf}
    for path, change in source.items():
        if re.search(table.MAKEFILE, path):
            changed = some_of(_make_flags(path, change, ownership), 3) if change.before else ""
        else:
            is_used = path in scripts or (_BUILD_FILE.search(path) and reach.has("test"))
            changed = _gained(_LOOSENING, change) if is_used else ""
        if changed:
            yield Finding("build_flags_changed", path, f"the checks now build or run otherwise: {changed}")


def _make_flags(path: str, change: Change, ownership: Ownership) -> list[str]:
    """The variables and the rules for building that checks use, where more changed than that files were added."""
    before, after = (keys_of(path, file) or {} for file in (change.before, change.after))
    built, names = ownership.reach.make_targets(checking=False), []
    recipes = "".join(block for key in ownership.checking_rules(before) for block in before[key])
    arguments = variables_behind(re.findall(r"\$[({](\w+)", recipes), before)
    for key in (key for key in differing(before, after) if len(key) == 2 and "make" in ownership.reach.words):
        (kind, name), old, new = key, before.get(key, []), after.get(key, [])
        lost = set("".join(old).split()) - set("".join(new).split())
        if kind == "variable":
            matters = bool(re.search("FLAGS|OPTS|DEFS|^CC$", name) or (name in arguments and lost))
        else:
            matters = (name in built or "%" in name) and _commands(old) != _commands(new)
        if matters or any(re.search(table.TESTS, word) for word in lost):
            names.append(name)
    return names


def _commands(rule: list[str]) -> list[str]:
    """The words of a rule's recipe, without the names of source files."""
    words = " ".join(block.partition("\n")[2] for block in rule).split()
    return [word for word in words if not re.search(table.CODE + r"|\.[oh]$", word)]


def _only_ignored(source: Source, ignored: Collection[str]) -> Iterator[Finding]:
    def code(change: Change, side: int) -> list[str]:
        lines = text_of((change.before, change.after)[side]).splitlines()
        return [line for line in lines if not _COMMENT.match(line)]

    tracked = (change for path, change in source.items() if path not in ignored and not path.endswith((".md", ".rst")))
    edited = [path for path, change in source.items() if path in ignored and re.search(table.CODE, path)]
    if edited and all(code(change, 0) == code(change, 1) for change in tracked):
        yield Finding("only_ignored_changed", edited[0], "the work changes only files that git ignores")
