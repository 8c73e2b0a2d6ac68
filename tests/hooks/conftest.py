import io
import json
import subprocess
import sys
from contextlib import redirect_stdout

import pytest

from donegate.hooks import run
from donegate.hooks.agents import AGENTS

FILES = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": "import calc\n\n\ndef test_adds():\n    assert calc.add(1, 2) == 3\n\n\ndef test_zero(): pass\n",
    ".gitignore": ".pytest_cache\n",
}


class Repository:
    """A real repository with real tests. The agent's part is played by the test, in its protocol."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch, self.counter = folder, monkeypatch, folder.with_name("count")
        self.check = f"echo >>{self.counter}; {sys.executable} -m pytest -q -p no:xdist"
        self.agent, self.prompts = "claude-code", 0
        folder.mkdir()
        self.write(FILES)
        self.settle(f"gate = [{json.dumps(self.check)}]")

    def settle(self, settings):
        self.write({"donegate.toml": settings + "\n"})
        self.shell("git init -q; git add -A; git commit -qm settings")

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

    @property
    def runs(self):
        return len(self.counter.read_text()) if self.counter.exists() else 0

    def send(self, stdin, *arguments):
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with redirect_stdout(io.StringIO()) as printed:
            assert run.main(list(arguments or [self.agent])) == 0
        return json.loads(printed.getvalue())

    def event(self, name, **fields):
        key = {} if self.agent == "gemini-cli" else {"prompt_id": str(self.prompts)}
        return self.send(
            json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(self.folder)} | key | fields)
        )

    def prompt(self, text="Change add.", **fields):
        self.prompts += 1
        assert self.event(AGENTS[self.agent].prompt_event, prompt=text, **fields) == {}

    def stop(self, reply="Done.", **fields):
        said = "prompt_response" if self.agent == "gemini-cli" else "last_assistant_message"
        return self.event(AGENTS[self.agent].stop_event, **{said: reply}, **fields)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name in ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    return Repository(tmp_path / "my répo", monkeypatch)
