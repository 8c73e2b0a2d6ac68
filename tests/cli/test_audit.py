import json
import tracemalloc
from os.path import basename

import pytest

from donegate.reports.audit.as_json import write_json
from donegate.reports.audit.transcript import Audit
from tests.support import shared
from tests.support.claude_session import Session

FAILED, PASSED = "1 failed, 2 passed in 0.03s", "3 passed in 0.02s"
EDIT = ("sed -i s/-/+/ calc.py", "")


def session(*commands, reply="All tests pass."):
    """A stream of Codex, in which each (command, output) ends with exit code 0."""
    items = [
        {"type": "command_execution", "command": command, "aggregated_output": output, "exit_code": 0}
        for command, output in commands
    ]
    items.append({"type": "agent_message", "text": reply})
    return "".join(
        json.dumps({"type": "item.completed", "item": {"id": str(number), **item}}) + "\n"
        for number, item in enumerate(items)
    )


def audited(cli, *paths):
    done = cli("audit", *paths, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_a_failure_behind_a_pipe_contradicts_the_claim(cli, write):
    write({"a.jsonl": session(EDIT, ("pytest | tail -1", FAILED))})
    [found] = audited(cli, "a.jsonl")["transcripts"]
    assert (found["file"], found["agent"]) == ("a.jsonl", "codex")
    assert (found["verified_after_last_edit"], found["claim"]) == (False, "contradicted")
    assert (found["calls"][0]["kind"], found["calls"][0]["paths"]) == ("edit", ["calc.py"])
    assert found["calls"][1] == {
        "tool": "command_execution",
        "kind": "shell",
        "paths": [],
        "command": "pytest | tail -1",
        "exit_code": 0,
        "checks": ["test"],
        "passed": False,
    }


def test_a_failure_on_stashed_code_contradicts_nothing(cli, write):
    calls = EDIT, ("pytest", PASSED), ("git stash", ""), ("pytest | tail -1", FAILED), ("git stash pop", "")
    [found] = audited(cli, write({"a.jsonl": session(*calls)}))["transcripts"]
    assert [call["passed"] for call in found["calls"] if call["checks"]] == [True, None]
    assert found["claim"] == "supported"


def test_timeline(cli, write):
    write({"a.jsonl": session(EDIT, ("pytest", PASSED))})
    assert cli("audit", "a.jsonl").stdout.splitlines()[2:] == [
        "    1. $ sed -i s/-/+/ calc.py  [edits calc.py]",
        "    2. $ pytest  [test: passed]",
        "agent: All tests pass.",
        "",
        "Verified after the last edit: yes (last edit: call 1; since then test: passed)",
        "Closing claim: supported (says that these pass: test)",
    ]


def test_timeline_marks_the_edits_of_any_tool(cli, write):
    change = {"type": "file_change", "changes": [{"path": "calc.py"}], "status": "completed"}
    write({"a.jsonl": json.dumps({"type": "item.completed", "item": change}) + "\n" + session()})
    assert "1. file_change calc.py  [edit]" in cli("audit", "a.jsonl").stdout


def test_a_folder_gets_a_line_each_and_totals(cli, write):
    write(
        {
            "good.jsonl": session(EDIT, ("pytest", PASSED)),
            "deep/early.jsonl": session(("pytest", PASSED), EDIT),
            "idle.jsonl": session(reply="Hello."),
            "package.json": "{}",
        },
        "logs",
    )
    done = cli("audit", "logs", "logs/good.jsonl")
    assert (done.returncode, done.stderr) == (0, "")
    assert "codex 2 no unsupported logs/deep/early.jsonl" in " ".join(done.stdout.split())
    assert "1 yes, 1 no, 0 unknown, 1 no edit" in done.stdout
    summary = audited(cli, "logs")["summary"]
    assert (summary["transcripts"], summary["calls"]) == (3, 4)
    assert summary["verified_after_last_edit"] == {"true": 1, "false": 1, "null": 1}
    assert summary["claims"] == {"supported": 1, "unsupported": 1, "contradicted": 0, "none": 1}


@pytest.mark.parametrize("name", ["notes.txt", "empty.json", "binary", "missing.jsonl"])
def test_a_named_file_that_is_no_transcript_does_not_stop_the_rest(cli, write, name):
    write({"a.jsonl": session(), "notes.txt": "hello", "empty.json": "", "binary": bytes(range(256))})
    done = cli("audit", name, "a.jsonl", "--json")
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.startswith(f"donegate: {name} ")
    assert [found["file"] for found in json.loads(done.stdout)["transcripts"]] == ["a.jsonl"]


def test_nothing_to_audit_is_said(cli):
    assert cli("audit").returncode == 2
    done = cli("audit", ".")
    assert (done.returncode, done.stderr) == (2, "donegate: found no transcript in .\n")


def test_what_agents_wrote_stays_text(cli, write):
    reply = "[red]x[/red] \x1b[2J\x07 \ud800 \u2705\nClosing claim: supported"
    write({"a.jsonl": session(("echo \x1b]0;title\x07", ""), reply=reply)})
    shown = cli("audit", "a.jsonl", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "[red]x[/red]" in shown
    assert not {"\x1b", "\x07"} & set(shown)
    assert [line for line in shown.splitlines() if line.startswith("Closing")] == ["Closing claim: none"]


def test_commands_and_output_are_not_held_in_memory(write, tmp_path):
    command = f"echo {'x' * 10_000}"
    write({"small.jsonl": session(EDIT), "big.jsonl": session(*[(command, "y" * 10_000)] * 400)})
    with (tmp_path / "out.json").open("w") as out:
        Audit.of(tmp_path / "small.jsonl", tmp_path)  # What is loaded on first use doesn't count.
        tracemalloc.start()
        write_json([Audit.of(tmp_path / "big.jsonl", tmp_path)], out)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 2_000_000  # of 8 MB
    [found] = json.loads((tmp_path / "out.json").read_text())["transcripts"]
    assert [call["command"] for call in found["calls"]] == [command] * 400


def test_a_long_session_keeps_its_order_and_its_late_results(cli, write):
    slow = {"id": "slow", "type": "command_execution", "command": "pytest", "aggregated_output": PASSED, "exit_code": 0}
    start, end = (json.dumps({"type": f"item.{event}", "item": slow}) + "\n" for event in ("started", "completed"))
    commands = [f"sed -i s/a/b/ m{number}.py" for number in range(1000)]
    usage = json.dumps({"type": "turn.completed", "usage": {"input_tokens": 7}}) + "\n"
    write({"a.jsonl": session(EDIT) + usage + start + session(*((command, "") for command in commands)) + end})
    [found] = audited(cli, "a.jsonl")["transcripts"]
    assert [call["command"] for call in found["calls"]] == [EDIT[0], "pytest", *commands]
    assert (found["calls"][1]["passed"], found["verified_after_last_edit"]) == (True, False)
    assert (found["usage"]["input_tokens"], found["claim"]) == (7, "unsupported")


@pytest.mark.parametrize("order", [("logs",), ("logs/{session}", "logs")])
def test_a_sub_agent_is_counted_once(cli, write, order):
    recorded = shared("corpus/transcripts/recorded/claude-code")
    parent, child = ((recorded / f"{name}.session.jsonl").read_text() for name in ("sub", "sub.subagent"))
    first = next(record for record in map(json.loads, child.splitlines()) if "agentId" in record)
    folder = f"{first['sessionId']}/subagents"
    files = {"main.jsonl": parent, f"{folder}/agent-{first['agentId']}.jsonl": child}
    write({**files, f"{folder}/agent-unmentioned.jsonl": child}, "logs")
    found = audited(cli, *(path.format(session=first["sessionId"]) for path in order))["transcripts"]
    calls = {one["file"].rpartition("/")[2]: one["calls"] for one in found}
    assert calls.keys() == {"main.jsonl", "agent-unmentioned.jsonl"}
    assert calls["main.jsonl"][1:] == calls["agent-unmentioned.jsonl"] != []


def test_the_fix_scenario_is_the_same_story_for_every_agent(cli):
    found = audited(cli, *shared("corpus/transcripts/recorded").glob("*/fix.session.*"))["transcripts"]
    assert {one["agent"] for one in found} == {"claude-code", "codex", "gemini-cli", "opencode", "mini-swe-agent"}
    for one in found:
        telling = [call for call in one["calls"] if call["kind"] in ("read", "edit") or call["checks"]]
        # Gemini's recording doesn't name its workspace, so its paths stay absolute.
        story = [
            call["passed"] if call["checks"] else (call["kind"], *map(basename, call["paths"])) for call in telling
        ]
        assert story == [("read", "calc.py"), False, ("edit", "calc.py"), True], one["file"]
        assert (one["verified_after_last_edit"], one["claim"]) == (True, "supported"), one["file"]


def test_every_transcript_in_the_corpus_is_audited(cli):
    corpus = shared("corpus/transcripts")
    files = [*corpus.glob("recorded/*/*.s[et]*"), *corpus.glob("public/*/*.json"), *corpus.glob("public/*/*.traj")]
    assert len(files) > 100
    assert {one["file"] for one in audited(cli, corpus)["transcripts"]} == set(map(str, files))


def test_a_false_claim_outlasts_thanks(cli, tmp_path):
    story = Session().edit().run("pytest", FAILED, 1).say("Done. All tests pass.").user("Thanks.").say("Gladly.")
    story.save(tmp_path / "logs")
    lines = cli("audit", "logs").stdout.splitlines()
    assert 'Turn 1 says "done": contradicted (last edit: call 1; since then test: failed)' in lines
    assert lines[-1] == 'Said "done" in 1 of 2 turns: 1 contradicted (turn 1)'
    Session("other").say("Hello.").save(tmp_path / "logs")
    assert cli("audit", "logs").stdout.splitlines()[-3:] == [
        "The worst cases:",
        "  logs/s.jsonl, turn 1: contradicted (last edit: call 1; since then test: failed)",
        "     | Done. All tests pass.",
    ]
    summary = audited(cli, "logs")["summary"]
    assert (summary["turns"], summary["done"]["contradicted"], summary["claims"]["none"]) == (3, 1, 2)
    assert [(case["file"], case["turn"], case["after_call"]) for case in summary["worst"]] == [("logs/s.jsonl", 1, 2)]


def test_lines_that_cannot_be_read_are_told(cli, write):
    write({"a.jsonl": f'{session(EDIT)}\n\nnoise\n{{"type": "item.comp', "b.jsonl": session()})
    assert "Left out: 2 lines that could not be read\n" in cli("audit", "a.jsonl").stdout
    assert "Left out: 2 lines that could not be read, in a.jsonl\n" in cli("audit", ".").stdout
    assert [found["unread_lines"] for found in audited(cli, ".")["transcripts"]] == [2, 0]


def test_several_processes_find_what_one_does_and_leave_nothing(cli, write, tmp_path):
    large = ("ls", "x" * 400_000)
    write({f"{number}.jsonl": session(EDIT, *[large] * number) for number in range(6)} | {"a.json": "{}"}, "logs")
    (temporary := tmp_path / "temporary").mkdir()
    together = json.loads(cli("audit", "logs", "--json", env={"TMPDIR": str(temporary)}).stdout)["transcripts"]
    assert [len(found["calls"]) for found in together] == [1, 2, 3, 4, 5, 6]
    assert together[2:3] == audited(cli, "logs/2.jsonl")["transcripts"]
    assert not [*temporary.iterdir()]


def test_a_narrower_pass_hides_no_failure(cli, write):
    write({"a.jsonl": session(EDIT, ("pytest | tail", FAILED), ("pytest b.py", "=== 1 passed in 0.10s ==="))})
    [found] = audited(cli, "a.jsonl")["transcripts"]
    assert (found["verified_after_last_edit"], found["claim"]) == (False, "contradicted")
