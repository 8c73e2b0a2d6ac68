import json
import os
import subprocess

import pytest

from donegate.trajectory.model import Action, Call, Step, Trajectory, Usage
from donegate.transcripts import atif, read_transcript
from tests.support import require
from tests.transcripts.test_corpus import transcripts

ACTIONS = [
    Action("edit", ["a.py"], ["sed", "-i"], opaque=True, aside=False),
    Action("shell", [], ["pytest"], ["test"], False, outside=True),
]
CALLS = [
    Call(
        "Bash", "edit", {"timeout": 1.5}, ["a.py"], "sed -i; pytest", "x" * 30_000, 1, False, "api", 17.5, None, ACTIONS
    ),
    Call("finish", failed=True),
]
STEPS = [Step("user"), Step("user", "Go."), Step("agent", "", CALLS, Usage(9, 2, 1, 0.1)), Step("agent", "Done.")]
FULL = Trajectory("mine", "1.0", "model", STEPS, "/app", "session", "429: slow down")
EMPTY = Trajectory(records_calls=False)
CLICK = Call("click", arguments={"x": 1, "y": 2}, screenshot="screenshots/001.png")
DESKTOP = Trajectory(steps=[Step("user", "Go.", screenshot="screenshots/000.png"), Step("agent", "", [CLICK])])

VALIDATE = """
import json, sys
from harbor.models.trajectories import Trajectory
for line in sys.stdin:
    Trajectory.model_validate(json.loads(line))
"""


@pytest.mark.parametrize("trajectory", [FULL, EMPTY, DESKTOP])
def test_what_we_write_reads_back_equal(tmp_path, trajectory):
    (tmp_path / "trajectory.json").write_text(json.dumps(atif.write(trajectory)))
    assert atif.read(atif.write(trajectory)) == trajectory
    assert read_transcript(tmp_path / "trajectory.json") == trajectory


def test_other_readers_find_the_meaning_of_a_call_in_extra():
    step = atif.write(FULL)["steps"][2]
    extra = step["tool_calls"][0]["extra"]
    assert (extra["kind"], extra["paths"], extra["checks"], extra["passed"]) == ("edit", ["a.py"], ["test"], False)
    assert step["observation"]["results"][0]["extra"]["exit_code"] == 1


def test_screenshots_are_image_parts():
    asked, clicked = atif.write(DESKTOP)["steps"]
    assert [part["type"] for part in asked["message"]] == ["text", "image"]
    [image] = clicked["observation"]["results"][0]["content"]
    assert image == {"type": "image", "source": {"media_type": "image/png", "path": "screenshots/001.png"}}


def harbor(documents):
    python = os.environ.get("DONEGATE_TEST_HARBOR_PYTHON")
    require(python, "DONEGATE_TEST_HARBOR_PYTHON does not name a Python that has harbor")
    lines = "\n".join(map(json.dumps, documents))
    return subprocess.run([python, "-c", VALIDATE], input=lines, capture_output=True, text=True)


def test_harbor_accepts_what_we_write():
    accepted = harbor(map(atif.write, [FULL, EMPTY, DESKTOP]))
    assert accepted.returncode == 0, accepted.stderr
    assert "Extra inputs are not permitted" in harbor([{**atif.write(FULL), "unknown": 1}]).stderr


def test_harbor_accepts_the_whole_corpus_as_we_write_it():
    accepted = harbor(atif.write(read_transcript(path)) for path in transcripts())
    assert accepted.returncode == 0, accepted.stderr


@pytest.mark.parametrize(
    ("tool", "result", "read"),
    [
        ("Edit", {"content": "No match.", "extra": {"tool_result_is_error": True}}, ("No match.", None, True)),
        ("edit", {"content": "No match.", "extra": {"error": "No match."}}, ("No match.", None, True)),
        ("Bash", {"content": "1 failed", "extra": {"tool_result_is_error": True}}, ("1 failed", None, False)),
        ("bash", {"content": json.dumps({"returncode": 1, "output": "a\nb"})}, ("a\nb", 1, False)),
    ],
)
def test_results_as_harbor_writes_them(tool, result, read):
    calls = [{"tool_call_id": "1", "function_name": tool, "arguments": {}}]
    step = {"source": "agent", "tool_calls": calls, "observation": {"results": [{"source_call_id": "1", **result}]}}
    [call] = atif.read({"steps": [step]}).calls
    assert (call.output, call.exit_code, call.failed) == read
