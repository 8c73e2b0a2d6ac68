import random
import subprocess

from donegate.sandboxes.compare import compare

PATTERNS = [
    "a",
    "a/",
    "/a",
    "b/a",
    "b/a/",
    "*.o",
    "!*.o",
    "!a",
    "!a/",
    "*",
    "!*/",
    "a/*",
    "a/**",
    "**/b",
    "b/**/c.o",
    "!b/c.o",
    "?.o",
    "[ab]",
    "/*.o",
    "#a",
    "!",
    "\\",
    "[",
    "a/**/",
]
PATHS = [f"{one}{two}{name}" for one in ("", "a/", "b/") for two in ("", "a/", "b/") for name in ("c.o", "d")]


def test_ignored_paths_are_those_that_git_ignores(write, tmp_path):
    rng, files = random.Random(1), {}
    for number in range(150):
        files |= {f"{number}/{path}": "" for path in [*PATHS, "c/a", "c/b/a"]}
        for folder in ("", "b/"):
            end = rng.choice(["\n", "\r\n", "  \n"])
            files[f"{number}/{folder}.gitignore"] = "".join(line + end for line in rng.sample(PATTERNS, 3))
    workspace, baseline = write(files, "workspace"), tmp_path / "baseline"
    baseline.mkdir()
    changes = compare(baseline, workspace)
    script = "git init -q --template= . && git -c core.excludesFile= check-ignore --stdin"
    said = subprocess.check_output(script, shell=True, cwd=workspace, input="\n".join(changes.paths), text=True)
    assert 1000 < len(changes.ignored) < len(changes.paths) - 1000
    assert changes.ignored == set(said.splitlines())


def test_a_pattern_that_would_take_for_ever_is_passed_over(write, tmp_path):
    workspace = write({".gitignore": f"{'*a' * 30}b\n*.o\n", "a" * 200: "", "x.o": ""}, "workspace")
    assert compare(tmp_path / "missing", workspace).ignored == {"x.o"}
