import io
import json
import subprocess
import sys
from contextlib import redirect_stdout

import pytest

from donegate.hooks import run
from donegate.hooks.agents import AGENTS

TESTS = """\
import unittest

import calc


class Calc(unittest.TestCase):
    def test_zero(self):
        pass

    def test_adds(self):
        self.assertEqual(calc.add(1, 2), 3)
"""
FILES = {"calc.py": "def add(a, b):\n    return a + b\n", "test_calc.py": TESTS, ".gitignore": ".pytest_cache\n"}


class Repository:
    """A real repository with real tests. The agent's part is played by the test, in its protocol."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch, self.counter = folder, monkeypatch, folder.with_name("count")
        self.check = f"echo >>{self.counter}; {sys.executable} -m unittest"
        self.agent, self.prompts, self.transcript = "claude-code", 0, None
        folder.mkdir()
        self.write(FILES)
        self.configure()

    def configure(self, more=""):
        self.settle(f"gate = [{json.dumps(self.check)}]\n{more}")

    def settle(self, settings):
        self.write({"donegate.toml": settings + "\n"})
        self.shell("git init -qb main 2>/dev/null; git add -A; git commit -q --allow-empty -m settings")

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def shell(self, command):
        git = 'git() { command git -c user.name=a -c user.email=a@example.com "$@"; }; '
        return subprocess.run(["bash", "-ec", git + command], cwd=self.folder, check=True, capture_output=True).stdout

    def spoil(self, number=0):
        self.write({"calc.py": f"def add(a, b):\n    return {number}\n"})

    def mend(self):
        self.write({"calc.py": "def add(a, b):\n    return b + a\n"})

    def comment(self):
        self.shell("echo '# more' >>calc.py")

    @property
    def runs(self):
        return len(self.counter.read_text()) if self.counter.exists() else 0

    def keep_a_transcript(self):
        self.transcript = self.folder.with_name("transcript.jsonl")
        self.transcript.touch()

    def record(self, role, content):
        if self.transcript:
            with self.transcript.open("a") as file:
                print(json.dumps({"type": role, "sessionId": "s", "message": {"content": content}}), file=file)

    def call(self, tool, **arguments):
        self.record("assistant", [{"type": "tool_use", "id": "1", "name": tool, "input": arguments}])
        self.record("user", [{"type": "tool_result", "tool_use_id": "1", "content": ""}])

    def agent_runs(self, command):
        self.shell(command)
        self.call("Bash", command=command)

    def send(self, stdin, *arguments):
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with redirect_stdout(io.StringIO()) as printed:
            assert run.main(list(arguments or [self.agent])) == 0
        return json.loads(printed.getvalue())

    def event(self, name, **fields):
        known = {"hook_event_name": name, "session_id": "s", "cwd": str(self.folder)}
        known |= {} if self.agent == "gemini-cli" else {"prompt_id": str(self.prompts)}
        known |= {"transcript_path": str(self.transcript)} if self.transcript else {}
        return self.send(json.dumps(known | fields))

    def prompt(self, text="Change add.", **fields):
        self.prompts += 1
        self.record("user", text)
        assert self.event(AGENTS[self.agent].prompt_event, prompt=text, **fields) == {}

    def stop(self, reply="Done.", **fields):
        self.record("assistant", [{"type": "text", "text": reply}])
        said = "prompt_response" if self.agent == "gemini-cli" else "last_assistant_message"
        return self.event(AGENTS[self.agent].stop_event, **{said: reply}, **fields)

    def refusal(self, reply="Done.", **fields):
        """What the agent is told. It must be sent back."""
        answer = self.stop(reply, **fields)
        assert answer.get("decision") == "block", answer
        return answer["reason"]

    def receipt(self, reply="Done.", **fields):
        """What the user is told. The agent must be let go."""
        answer = self.stop(reply, **fields)
        assert "decision" not in answer, answer
        return answer.get("systemMessage", "")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name in ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    return Repository(tmp_path / "my répo", monkeypatch)


@pytest.fixture
def red(repo):
    """`test_adds` fails before any work."""
    repo.spoil()
    repo.shell("git commit -qam red")
    return repo
