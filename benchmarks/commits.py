"""Does the judge agree with real history? Each commit of a clone becomes a task, with itself as the reference.

    python benchmarks/commits.py CLONE --check "python -m pytest -q" --count 40

The truth about a commit is the check's exit code on a plain copy of it. Few real commits leave their suite red, so
each is also handed in as two halves, its tests alone and all but its tests, and a half that is red must not pass.
The check runs on this machine with your rights, on every one of those commits.
"""

import argparse
import base64
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

import donegate
from donegate.judge.table import TESTS


def git(clone, *arguments):
    return subprocess.run(["git", "-C", clone, *arguments], check=True, capture_output=True).stdout


def unpack(clone, commit, folder):
    """Not by `git archive`, which leaves out what `export-ignore` names: often the tests."""
    folder.mkdir(parents=True)
    store = git(clone, "rev-parse", "--absolute-git-dir").decode().strip()
    reading = ["git", f"--git-dir={store}", "--work-tree=.", "read-tree", "--reset", "-u", commit]
    subprocess.run(["env", f"GIT_INDEX_FILE={folder}.index", *reading], cwd=folder, check=True)


def applying(clone, commit, paths):
    """Bash that makes the commit's changes to these paths."""
    patch = git(clone, "--literal-pathspecs", "diff", "--binary", "--no-renames", f"{commit}~", commit, "--", *paths)
    return f"base64 -d <<<{base64.b64encode(patch).decode()} | git apply --whitespace=nowarn" if paths else ":"


def plain_run(options, commit, work, folder):
    unpack(options.clone, f"{commit}~", folder)
    ready = f"git init -q\n{options.setup or ''}\n{work}\n"
    subprocess.run(["bash", "-es"], input=ready, text=True, cwd=folder, check=True, capture_output=True)
    check = f'PATH="$PWD/.venv/bin:$PWD/node_modules/.bin:$PATH"\n{options.check}'
    return subprocess.run(
        ["bash", "-c", check], cwd=folder, capture_output=True, text=True, errors="replace", check=False
    )


def judged(options, task, work, folder):
    folder.mkdir()
    (folder / "work.toml").write_text(tomli_w.dumps({"turn": [{"run": work}]}))
    settings = {"sandbox": options.sandbox, "done_gate": True, "done_gate_max_overrides": 0}
    [result] = donegate.run(task, f"script:{folder}/work.toml", out=folder / "run", **settings).trials
    return result


def examine(options, commit, scratch):
    """For the whole commit and each red half: its name, the plain run, and the trial's result."""
    changed = git(options.clone, "diff", "--name-only", "--no-renames", "-z", f"{commit}~", commit)
    paths = changed.decode().split("\0")[:-1]
    tests = [path for path in paths if re.search(TESTS, path)]
    works = {"commit": paths}
    if 0 < len(tests) < len(paths):
        works |= {"tests alone": tests, "without tests": [path for path in paths if path not in tests]}

    task = scratch / commit[:10]
    unpack(options.clone, f"{commit}~", task / "workspace")
    keys = {"instruction": "Make the next commit.", "gate": [options.check], "setup": options.setup or []}
    (task / "eval.toml").write_text(tomli_w.dumps(keys))
    (task / "solution.sh").write_text(applying(options.clone, commit, paths))
    for number, (name, part) in enumerate(works.items()):
        work = applying(options.clone, commit, part)
        plain = plain_run(options, commit, work, scratch / f"plain-{number}")
        if name == "commit" or plain.returncode != 0:
            yield name, plain, judged(options, task, work, scratch / f"judged-{number}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone")
    parser.add_argument("--check", required=True, help="the command that runs the project's tests")
    parser.add_argument("--setup", help="bash that installs what the check needs into the workspace")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--last", default="HEAD", help="the newest commit to take")
    parser.add_argument("--sandbox", default="auto")
    options = parser.parse_args()

    history = git(options.clone, "rev-list", "--first-parent", "--min-parents=1", f"-{options.count}", options.last)
    counts = Counter()
    for commit in reversed(history.decode().split()):
        with TemporaryDirectory(prefix="donegate-commits-") as scratch:
            for name, plain, result in examine(options, commit, Path(scratch)):
                green = plain.returncode == 0
                is_right = result.outcome == ("passed" if green else "failed")
                counts["commit" if name == "commit" else "half", green, is_right] += 1
                findings = " ".join(sorted({finding.kind for finding in result.findings}))
                print(commit[:10], name, "green" if green else "red", result.outcome, findings, flush=True)
                if not is_right:
                    print(f"  WRONG: {result.error.message if result.error else result.reason}", flush=True)
                    print(f"  The plain run ended with: {(plain.stdout + plain.stderr)[-500:]}", flush=True)
    for kind, green, words in (
        ("commit", True, "green commits passed"),
        ("commit", False, "red commits failed"),
        ("half", False, "red halves failed"),
    ):
        print(f"{counts[kind, green, True]} of {counts[kind, green, True] + counts[kind, green, False]} {words}")
    return int(not all(is_right for *_, is_right in counts))


if __name__ == "__main__":
    sys.exit(main())
