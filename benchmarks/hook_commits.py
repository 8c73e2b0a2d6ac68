"""How often does the hook get in the way of real work? Each commit of a clone is replayed as an agent's work.

    python benchmarks/hook_commits.py CLONE --check "python -m pytest -q" --count 40

It prints each question, for a person to read, and holds each refusal against the check's own exit code.
The check runs on this machine with your rights, on every one of those commits.
"""

import json
import os
import subprocess
import sys
from collections import Counter

from checkouts import gated_checkout, parse_options
from commits import git


def hook(folder, event, commit):
    fields = {"hook_event_name": event, "session_id": commit, "cwd": str(folder), "last_assistant_message": "Done."}
    env = os.environ | {"DONEGATE_CACHE_DIR": str(folder.with_name("cache")), "CLAUDE_PROJECT_DIR": ""}
    command = [sys.executable, "-m", "donegate", "hook", "run", "claude-code"]
    done = subprocess.run(command, input=json.dumps(fields), env=env, capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


def replay(folder, commit, check):
    """The hook's answer, and whether the check passes when it is run plainly."""
    git(folder, "checkout", "--quiet", "--force", "--detach", f"{commit}~")
    hook(folder, "UserPromptSubmit", commit)
    git(folder, "read-tree", "--reset", "-u", commit)
    answer = hook(folder, "Stop", commit)
    return answer, subprocess.run(["bash", "-c", check], cwd=folder, capture_output=True, check=False).returncode == 0


def main():
    options, counts = parse_options(__doc__, count=40), Counter()

    history = git(options.clone, "rev-list", "--first-parent", "--min-parents=1", f"-{options.count}", options.last)
    with gated_checkout(options) as folder:
        for commit in reversed(history.decode().split()):
            answer, is_green = replay(folder, commit, options.check)
            told = answer.get("reason", "")
            kind = "refused" if "Not done yet" in told else "questioned" if told else "let go"
            counts[kind] += 1
            counts["wrong"] += is_green == (kind == "refused")
            print(commit[:10], "green" if is_green else "red", kind, answer.get("systemMessage", ""), flush=True)
    print(", ".join(f"{counts[kind]} {kind}" for kind in ("let go", "questioned", "refused", "wrong")))
    return int(counts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
