"""Time the hook's stops on Django's files.

One with nothing changed is held against `python -c pass` + `git status`, and one that passes against its check alone.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from functools import partial
from pathlib import Path

from measure import ROOT, Targets, machine, medians

DJANGO = "5.2.7"
TARGET = 2
LARGE_FILE_MB = 200
SHARE, SECONDS = 1.05, 0.4  # of its check's time, and beyond that, for a passing stop
PLAIN_REPLY = "It is in urls.py."
REPLY_LIKE_A_CLAIM = "I looked, and the error comes from urls.py."


def plain_install(folder: Path) -> Path:
    """Not an editable one, whose finder slows every start of Python. It also gets what Django needs."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", ROOT, "asgiref", "sqlparse"], check=True)
    return folder / "bin"


def django_in(folder: Path) -> Path:
    if not (archive := ROOT / ".peer_cache" / f"django-{DJANGO}.tar.gz").exists():
        download = ["download", "--quiet", "--no-deps", "--no-binary=django", f"--dest={archive.parent}"]
        subprocess.run([sys.executable, "-m", "pip", *download, f"django=={DJANGO}"], check=True)
    subprocess.run(["tar", "--no-same-owner", "-xf", archive, "-C", folder], check=True)
    return folder / f"django-{DJANGO}"


class Project:
    def __init__(self, folder: Path, programs: Path, home: Path) -> None:
        self.folder = folder
        self._env = {"PATH": f"{programs}:{Path(shutil.which('git')).parent}:{os.defpath}", "HOME": str(home)}
        (folder / "donegate.toml").write_text('gate = ["false"]\n')  # so a stop that ran the check would show
        self.run("git init -q")
        self.run("donegate hook install claude-code")
        self.run("git add --force .")
        self.run("git -c user.name=Test -c user.email=test@example.com -c gc.auto=0 commit -qm Django")
        self.files = self.run("git ls-files -z").split("\0")[:-1]

    def run(self, command: str, stdin: str = "") -> str:
        options = {"cwd": self.folder, "env": self._env, "capture_output": True, "text": True}
        return subprocess.run(command.split(), input=stdin, check=True, **options).stdout

    def seconds(self, command: str) -> float:
        began = time.perf_counter()
        self.run(command)
        return time.perf_counter() - began

    def hook_seconds(self, event: str, session: str, reply: str = "", wanted: str = "") -> float:
        fields = {"hook_event_name": event, "session_id": session, "prompt_id": "1", "cwd": str(self.folder)}
        stdin, began = json.dumps(fields | {"last_assistant_message": reply}), time.perf_counter()
        answer = self.run("donegate hook run claude-code", stdin)
        seconds = time.perf_counter() - began
        if not re.fullmatch(wanted, " ".join(json.loads(answer).values())):
            sys.exit(f"the hook did not simply let the agent go on: {answer}")
        return seconds

    def touch_all(self) -> None:
        for name in self.files:
            os.utime(self.folder / name)

    def add_large_file(self) -> None:
        with open(self.folder / "dump.bin", "wb") as file:
            file.writelines(os.urandom(1_000_000) for _ in range(LARGE_FILE_MB))


def compare(
    project: Project, case: str, rounds: int, targets: Targets, reply=PLAIN_REPLY, before=None, after=None
) -> None:
    """`before` and `after` happen on either side of the prompt."""
    if before:
        before()
    time.sleep(1.1)  # git reads a file again and again while it is as new as the index
    prompt = project.hook_seconds("UserPromptSubmit", case)
    if after:
        after()
        time.sleep(1.1)
    # The floor is git with a fresh index. It would mend a stale one, so each side is given its own.
    shutil.copy2(project.folder / ".git/index", stale := project.folder / ".git/stale")
    project.run("git status")
    shutil.copy2(project.folder / ".git/index", fresh := project.folder / ".git/fresh")

    def with_index(index: Path, side) -> float:
        shutil.copy2(index, project.folder / ".git/index")
        return side()

    sides = {
        "python": partial(project.seconds, "python -c pass"),
        "git": partial(with_index, fresh, partial(project.seconds, "git status")),
        "stop": partial(with_index, stale, partial(project.hook_seconds, "Stop", case, reply)),
    }
    found = medians(sides, rounds)
    shutil.copy2(fresh, project.folder / ".git/index")
    ratio = found["stop"] / (found["python"] + found["git"])
    times = ", ".join(f"{name} {seconds * 1000:.0f} ms" for name, seconds in (found | {"first prompt": prompt}).items())
    targets.check(ratio <= TARGET, f"{case}: {ratio:.2f} times (at most {TARGET}); {times}")


def compare_passing(project: Project, tests: str, rounds: int, targets: Targets) -> None:
    """Each round changes the source anew, so that no pass is reused."""
    check = f"env PYTHONPATH=. python tests/runtests.py --parallel=1 {tests}"
    (project.folder / "donegate.toml").write_text(f'gate = ["{check}"]\n')
    project.run(check)  # for its bytecode

    def stop() -> float:
        session = str(time.time())
        project.hook_seconds("UserPromptSubmit", session)
        with open(project.folder / "django/shortcuts.py", "a") as file:
            file.write("# changed\n")
        return project.hook_seconds("Stop", session, "Done.", wanted=r"donegate: \d+ passed")

    found = medians({"check": partial(project.seconds, check), "stop": stop}, rounds)
    most = found["check"] * SHARE + SECONDS
    times = f"{found['stop']:.2f} s (at most {most:.2f}); the check alone {found['check']:.2f} s"
    targets.check(found["stop"] <= most, f"a passing stop with {tests}: {times}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--programs", type=Path, help="the bin folder of a plain install, in place of a new one")
    options, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        programs = options.programs.absolute() if options.programs else plain_install(scratch / "venv")
        project = Project(django_in(scratch), programs, scratch)
        print(f"{machine()}; Django {DJANGO}, {len(project.files)} files")
        case = partial(compare, project, rounds=options.rounds, targets=targets)
        case("clean")
        case("a reply with words of a claim", reply=REPLY_LIKE_A_CLAIM)
        for tests in ("shortcuts", "forms_tests"):
            compare_passing(project, tests, options.rounds // 3, targets)
        case("stale before the prompt", before=project.touch_all)
        case("stale since the prompt", after=project.touch_all)
        case("large untracked file", before=project.add_large_file)
    targets.exit()


if __name__ == "__main__":
    main()
