import json
import os
import subprocess
import sys
import tomllib

import pytest

from donegate.errors import InputError
from donegate.hooks.settings import ProjectSettings
from donegate.hooks.starter import checks_of, starter
from donegate.judge.reach import Reach
from tests.support import program
from tests.support.runners import bash

TEST = "def test_it(): pass\n"
CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_{}(self): self.fail()\n"
PYTEST = "python -m pytest --continue-on-collection-errors"
UV = {"uv.lock": "", "tests/test_a.py": TEST}
POETRY = {"poetry.lock": "", "tests/test_a.py": TEST}
RUST = "#[test]\nfn runs() {}\n"
CARGO = "cargo test --no-fail-fast"
GO = "go test ./..."


def package(**scripts):
    return json.dumps({"scripts": {name.replace("_", ":"): script for name, script in scripts.items()}})


def lines(folder):
    return [check.run if check.cwd == "." else f"{check.cwd}: {check.run}" for check in checks_of(folder)]


@pytest.fixture(autouse=True)
def _python_is_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


PROJECTS = {
    "a virtual environment": ({"test_a.py": TEST, "venv/bin/python": ""}, [f"venv/bin/{PYTEST}"]),
    "an environment above": (
        {"api/setup.py": "", "api/test_a.py": TEST, ".venv/bin/python": ""},
        [f"api: ../.venv/bin/{PYTEST}"],
    ),
    "pytest set to stop early": ({"pytest.ini": "[pytest]\naddopts = -q -x"}, [f"{PYTEST} --maxfail=0"]),
    "uv, with pytest in an extra": (
        UV | {"pyproject.toml": '[project.optional-dependencies]\ngpu = ["torch"]\ntests = ["pytest"]'},
        [f"uv run --frozen --extra tests {PYTEST}"],
    ),
    "uv, with pytest in a group": (
        UV | {"pyproject.toml": '[dependency-groups]\ndev = ["ruff"]\nqa = ["pytest-cov>=4"]'},
        [f"uv run --frozen --group qa {PYTEST}"],
    ),
    "uv, with pytest in a default group": (
        UV | {"pyproject.toml": '[dependency-groups]\nqa = ["pytest"]\n[tool.uv]\ndefault-groups = ["qa"]'},
        [f"uv run --frozen {PYTEST}"],
    ),
    "uv, with pytest nowhere": (
        UV | {"pyproject.toml": '[dependency-groups]\ndev = ["flake8-pytest-style"]'},
        [f"uv run --frozen --with pytest {PYTEST}"],
    ),
    "uv, where CI installs every extra": (
        UV
        | {
            "pyproject.toml": '[project.optional-dependencies]\ndev = ["pytest"]',
            ".github/workflows/ci.yml": "run: uv sync --all-extras",
        },
        [f"uv run --frozen --all-extras {PYTEST}"],
    ),
    "a uv workspace": (
        UV
        | {
            "pyproject.toml": '[dependency-groups]\ndev = ["pytest"]\n[tool.uv.workspace]\nmembers = ["lib"]',
            "lib/pyproject.toml": '[dependency-groups]\ndev = ["six"]',
            "lib/tests/test_a.py": TEST,
        },
        [f"uv run --frozen --all-packages {PYTEST} --ignore=lib", f"lib: uv run --frozen --all-packages {PYTEST}"],
    ),
    "Poetry": (
        POETRY | {"pyproject.toml": '[tool.poetry.group.test.dependencies]\npytest = "*"'},
        [f"poetry run {PYTEST}"],
    ),
    "Poetry, with an optional group": (
        POETRY | {"pyproject.toml": '[tool.poetry.group.qa]\noptional = true\ndependencies = { pytest = "*" }'},
        [f"poetry install -q --with qa && poetry run {PYTEST}"],
    ),
    "Poetry, with an extra": (
        POETRY | {"pyproject.toml": '[tool.poetry]\ndependencies.pytest.optional = true\nextras.qa = ["pytest"]'},
        [f"poetry install -q --extras qa && poetry run {PYTEST}"],
    ),
    "Django": (
        {"requirements.txt": "django", "site/manage.py": "", "site/shop/tests.py": CASE},
        ["site: python manage.py test --noinput"],
    ),
    "Django with pytest": ({"requirements-dev.txt": "pytest-django", "manage.py": "", "a/tests.py": CASE}, [PYTEST]),
    "npm": ({"package.json": package(test="jest", typecheck="tsc")}, ["CI=true npm test", "npm run typecheck"]),
    "Bun's script, not its runner": (
        {"package.json": package(test="vitest"), "bun.lock": ""},
        ["CI=true bun run test"],
    ),
    "a named manager": (
        {"package.json": '{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}'},
        ["CI=true yarn test"],
    ),
    "a pnpm workspace": (
        {
            "package.json": package(typecheck="tsc -b"),
            "pnpm-workspace.yaml": 'packages: ["packages/*"]',
            "packages/a/package.json": package(test="vitest run", typecheck="tsc"),
            "packages/b/package.json": package(test='echo "Error: no test specified" && exit 1'),
        },
        ["packages/a: CI=true pnpm test", "pnpm run typecheck"],
    ),
    "a root that only calls its members": (
        {
            "package.json": package(test="npm run test:all", test_all="npm test --workspaces"),
            "a/package.json": package(test="jest"),
            "b/package.json": package(test="mocha"),
            "e2e/package.json": package(test="playwright test"),
        },
        ["a: CI=true npm test", "b: CI=true npm test"],
    ),
    "a root whose runner covers its members": (
        {
            "package.json": package(test="vitest"),
            "vitest.config.ts": "export default { test: { projects: ['packages/*'] } }",
            "packages/a/package.json": package(test="vitest"),
        },
        ["CI=true npm test"],
    ),
    "a root that only builds its members": (
        {"package.json": package(test="tsc -b && npm run build -ws && jest"), "a/package.json": package(test="mocha")},
        ["CI=true npm test", "a: CI=true npm test"],
    ),
    "a script that watches, beside one that ends": (
        {"package.json": package(test="jest --watch", test_ci="jest")},
        ["CI=true npm run test:ci"],
    ),
    "a script that watches": (
        {"package.json": package(test="jest --watchAll --silent")},
        ["CI=true npx --no -- jest --silent"],
    ),
    "a script that rewrites files": (
        {"package.json": package(pretest="eslint --fix .", test="vitest run -u"), "pnpm-lock.yaml": ""},
        ["CI=true pnpm exec vitest run"],
    ),
    "Karma": ({"package.json": package(test="karma start")}, ["CI=true npm test -- --single-run"]),
    "a backend beside a web": (
        {
            "backend/pyproject.toml": '[tool.pytest]\n[dependency-groups]\ndev = ["pytest"]',
            "backend/uv.lock": "",
            "backend/tests/test_a.py": "",
            "web/package.json": package(test="vitest run"),
            "web/pnpm-lock.yaml": "",
        },
        [f"backend: uv run --frozen {PYTEST}", "web: CI=true pnpm test"],
    ),
    "a crate that its workspace leaves out": (
        {
            "Cargo.toml": '[workspace]\nmembers = ["a"]\nexclude = ["tools"]',
            "Cargo.lock": "",
            **dict.fromkeys(("a/Cargo.toml", "tools/b/Cargo.toml", "tools/untested/Cargo.toml"), ""),
            **dict.fromkeys(("a/src/lib.rs", "tools/b/src/lib.rs"), RUST),
        },
        ["cargo test --workspace --locked --no-fail-fast", f"tools/b: {CARGO}"],
    ),
    "two languages and a makefile": (
        {"Cargo.toml": "", "src/lib.rs": RUST, "go.mod": "", "a_test.go": "", "Makefile": "test:\n"},
        [CARGO, GO],
    ),
    "Go modules": (
        {"go.work": "use (\n\t./a\n\t// ./b\n)"}
        | dict.fromkeys(("go.mod", "a/go.mod", "a/a_test.go", "b/go.mod", "b/b_test.go"), ""),
        [f"a: {GO}", f"b: GOWORK=off {GO}"],
    ),
    "Maven beside Gradle": ({"pom.xml": "<project/>", "build.gradle": ""}, ["mvn -B test"]),
    "Maven beside Gradle's wrapper": (
        {"pom.xml": "<project/>", "build.gradle": "", "gradlew": ""},
        ["bash gradlew test --continue"],
    ),
    "Gradle's modules": (
        dict.fromkeys(("api/settings.gradle.kts", "api/a/build.gradle.kts", "api/a/src/test/A.kt"), "")
        | {"android/build.gradle": ""},
        ["api: gradle test --continue"],
    ),
    "Kotlin for several platforms": ({"build.gradle.kts": 'kotlin("multiplatform")'}, ["gradle check --continue"]),
    "make": ({"Makefile": "check:\n\truff check\ntest: all\n\tpytest\n"}, ["make -k test"]),
}


@pytest.mark.parametrize(("files", "expected"), PROJECTS.values(), ids=PROJECTS)
def test_a_project_gets_checks_that_start_a_known_runner(write, files, expected):
    folder = write(files)
    assert lines(folder) == expected
    for check in checks_of(folder):
        reach = Reach.of(check.command, lambda path: files[path].encode() if path in files else None)
        assert reach.test_runs or reach.runners == {"tsc"}
        assert not check.when


@pytest.mark.parametrize(
    ("script", "run"), [("ng test", "npm test -- --watch=false"), ("turbo run test", "npm test -- --continue")]
)
def test_other_tools_are_told_to_run_to_an_end(write, script, run):
    members = {"a/package.json": package(test="jest")} if "turbo" in script else {}
    assert lines(write({"package.json": package(test=script)} | members)) == [f"CI=true {run}"]


@pytest.mark.parametrize("names", [["."], ['it\'s "é" 🙂'], [f"package-{number}" for number in range(9)]])
def test_the_text_holds_the_checks(write, names):
    folder = write({f"{name}/package.json": package(test="jest") for name in names})
    text = starter(folder)
    assert [check.cwd for check in ProjectSettings.model_validate(tomllib.loads(text)).gate] == names
    assert "\ngate = [" in text
    assert max(map(len, text.splitlines())) <= 120
    assert tomllib.loads(text.replace("# mode", "mode"))["mode"] == "warn"


def test_a_project_without_tests(write):
    files = {"package.json": package(test="echo Error: no test specified && exit 1"), "go.mod": "", "setup.py": ""}
    assert checks_of(write(files)) == []
    with pytest.raises(InputError, match="found no tests"):
        starter(write(files))


def test_what_is_no_part_of_the_project(write):
    others = "examples/a docs vendor/a node_modules/a tests/a a/__fixtures__ .cache ignored nested lib/data"
    files = {f"{name}/package.json": package(test="jest") for name in (*others.split(), "web")}
    folder = write(files | {".gitignore": "ignored", "nested/.git": "", "lib/__init__.py": ""})
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    assert lines(folder) == ["web: CI=true npm test"]


def test_a_lock_file_that_a_clone_would_lack_is_not_relied_on(write):
    folder = write(UV | {".gitignore": "*.lock", "Cargo.toml": "", "Cargo.lock": "", "src/lib.rs": RUST})
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    assert lines(folder) == [f"uv run --with pytest {PYTEST}", CARGO]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_manifests_saved_on_windows(write, encoding):
    files = {"pyproject.toml": '[dependency-groups]\r\nqa = ["pytest"]\r\n', "package.json": package(test="jest -u")}
    folder = write(UV | {name: text.encode(encoding) for name, text in files.items()})
    assert lines(folder) == [f"uv run --frozen --group qa {PYTEST}", "CI=true npx --no -- jest"]


@pytest.mark.parametrize("lock", ["uv.lock", "poetry.lock"])
@pytest.mark.parametrize(
    "text",
    [
        b"\xff\x00{",
        "[" * 5000,
        "[1]",
        '{"scripts": {"test": 1}, "packageManager": []}',
        "tool = 1\nproject = []\ndependency-groups = 2\nworkspace.exclude = 3",
        "[tool]\nuv.default-groups = 1\npoetry = { group = { a = 1 }, extras = 2, dependencies = 3 }",
    ],
    ids=range(6),
)
def test_broken_manifests_hide_no_tests(write, lock, text):
    manifests = dict.fromkeys(("pyproject.toml", "package.json", "Cargo.toml", "a/Cargo.toml"), text)
    python, cargo = lines(write(manifests | {lock: "", "test_a.py": TEST, "src/lib.rs": RUST}))
    assert (PYTEST in python, cargo.startswith("cargo test")) == (True, True)


def test_a_cargo_members_failure_is_seen_behind_a_root_package(write):
    program("cargo")
    crate = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    files = {
        "Cargo.toml": crate.format("app") + '[workspace]\nmembers = ["sums"]',
        "src/lib.rs": RUST,
        "sums/Cargo.toml": crate.format("sums"),
        "sums/src/lib.rs": "#[test]\nfn adds() { panic!() }",
    }
    [check] = checks_of(folder := write(files))
    done = bash(folder, check.command)
    assert (done.returncode, "test adds ... FAILED" in done.stdout) == (101, True)


def test_unittest_finds_tests_in_and_outside_packages(write):
    names = {"one": "lib/test_a.py", "two": "tests/test_b.py", "three": "tests/c_test.py"}
    folder = write({file: CASE.format(name) for name, file in names.items()} | {"lib/__init__.py": ""})
    output = "".join(bash(folder, check.command).stdout for check in checks_of(folder))
    assert [output.count(f"FAIL: test_{name} ") for name in names] == [1, 1, 1]


def test_maven_goes_through_every_module(write):
    pom = "<project><modules><module>a</module></modules></project>"
    folder = write({"pom.xml": pom, "a/pom.xml": "", "mvnw": "#!/bin/sh\n"})
    (folder / "mvnw").chmod(0o755)
    [check] = checks_of(folder)
    assert check.run == "./mvnw -B test --fail-never"
    assert Reach.of(check.command, lambda _: None).runners == {"maven"}
