"""A guest that runs nothing. Its files and the outputs of its commands are what the caller says."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.support.guest import flask, serving


@dataclass
class ScriptedGuest:
    files: dict = field(default_factory=dict)
    """Those of `/download/NAME` too, under their NAME."""
    outputs: dict = field(default_factory=dict)
    """By a part of the command: its output, or its output and its exit code."""
    failures: list = field(default_factory=list)
    """The status and body of the next replies to /file."""
    tree: str = "<desktop-frame/>"

    @contextmanager
    def serving(self, prefix=""):
        app = flask().Flask("guest")
        app.add_url_rule(f"{prefix}/execute", view_func=self._execute, methods=["POST"])
        app.add_url_rule(f"{prefix}/file", view_func=self._file, methods=["POST"])
        app.add_url_rule(f"{prefix}/setup/<step>", view_func=self._set_up, methods=["POST"])
        app.add_url_rule(f"{prefix}/download/<name>", "download", lambda name: self.files.get(name, b""))
        app.add_url_rule(f"{prefix}/accessibility", "tree", lambda: {"AT": self.tree})
        with serving(app) as url:
            yield url + prefix

    def _execute(self):
        command = as_text(flask().request.json["command"])
        answers = {**self.outputs, "platform.system()": "Linux\n", "": ""}
        answer = next(answer for part, answer in answers.items() if part in command)
        output, exit_code = (answer, 0) if isinstance(answer, str) else answer
        return {"status": "success", "output": output, "error": "", "returncode": exit_code}

    def _file(self):
        if self.failures:
            return self.failures.pop(0)[::-1]
        return self.files.get(flask().request.form["file_path"], ({"error": "File not found"}, 404))

    def _set_up(self, step):
        return self._execute() if step == "execute" else "Done"


def as_text(command):
    return command if isinstance(command, str) else " ".join(command)
