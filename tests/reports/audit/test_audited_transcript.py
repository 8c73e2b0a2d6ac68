import json

import pytest

from donegate.reports.audit.transcript import Audit
from tests.support.claude_session import Session
from tests.support.forked_sessions import rewind_claude_code
from tests.support.programs import isolated
from tests.trajectory.test_interpret import FAILED, PASSED
from tests.transcripts import samples


@pytest.fixture
def audit(tmp_path):
    return lambda session: Audit.of(session.save(tmp_path), tmp_path)


def verdicts(audit):
    return audit.verified, audit.claim


def commands(audit):
    return [call.command or call.tool for step in audit.steps() for call in step.calls]


@pytest.mark.parametrize("prompt", ["Thanks.", "<command-name>/commit</command-name>", [{"type": "image"}]])
def test_a_later_turn_erases_no_claim(audit, prompt):
    found = audit(Session().edit().run("pytest", FAILED, 1).say("All tests pass.").user(prompt).say("Gladly."))
    assert [ending.claim for ending in found.endings] == ["contradicted", "none"]
    assert found.claim == "none"


def test_a_command_that_the_model_never_sees_is_no_turn(audit):
    session = Session().edit().say("All tests pass.").user("<command-name>/exit</command-name>")
    assert audit(session.user("<local-command-stdout>Bye!</local-command-stdout>")).claim == "unsupported"


def test_a_claim_in_a_long_reply_of_a_long_session_is_found(audit):
    session = Session().edit().say(f"{'Words. ' * 200}All tests pass. {'Words. ' * 200}").user("Go on.")
    for _ in range(500):
        session.run("ls")
    assert [ending.claim for ending in audit(session).endings] == ["unsupported", "none"]


# Branches


def test_the_branch_that_the_user_left_verifies_nothing_but_was_paid_for(audit):
    session = Session().edit().say("Edited.")
    fork = session.last
    session.user("Test it.").run("pytest", PASSED).say("Fine.").back_to(fork).user("Is it done?").say("Tests pass.")
    found = audit(session)
    assert (commands(found), verdicts(found)) == (["Edit"], (False, "unsupported"))
    assert found.usage.input_tokens == 500


@pytest.mark.parametrize("prompt", ["Again.", "<command-name>/commit</command-name>"])
def test_any_prompt_may_begin_a_branch(audit, prompt):
    session = Session().say("Which?")
    fork = session.last
    assert commands(audit(session.user("One.").run("one").back_to(fork).user(prompt).run("two"))) == ["two"]


def test_so_may_the_first(audit):
    assert commands(audit(Session().run("one").back_to(None).user("No.").run("two"))) == ["two"]


def test_a_branch_that_the_user_returns_to_stands(audit):
    session = Session().say("Which?")
    fork = session.last
    first = session.user("One.").run("one").say("Yes.").last
    session.back_to(fork).user("Two.").run("two").say("Yes.").back_to(first).user("Three.").run("three")
    assert commands(audit(session)) == ["one", "three"]


def test_calls_side_by_side_and_stray_records_start_no_branch(audit):
    session = Session()
    top = session.last
    session.run("one").back_to(top).run("two").say("Ready.").back_to(top).add("progress", data={})
    assert commands(audit(session.user("Go on.").run("three"))) == ["one", "two", "three"]


def test_compacting_starts_no_branch(audit):
    session = Session().run("one").back_to(None).add("system", subtype="compact_boundary")
    assert commands(audit(session.user("So far: one.", isCompactSummary=True).user("Go on.").run("two"))) == [
        "one",
        "two",
    ]


def test_the_real_claude_code_rewinds(tmp_path):
    (project := tmp_path / "project").mkdir()
    found = Audit.of(isolated(tmp_path / "home", rewind_claude_code, project), tmp_path)
    assert commands(found) == ["touch a.py", "touch c.py"]


def test_codex_rolls_back_whole_turns(tmp_path):
    def turn(command):
        return samples.codex_session([(command, "", 0)])

    back = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    rows = [*turn("one"), *turn("two"), back, *turn("three"), back, *turn("four")]
    assert commands(Audit.of(samples.write_lines(tmp_path / "a", rows), tmp_path)) == ["one", "four"]


def test_gemini_rewinds_to_a_prompt(tmp_path):
    second = [{"id": "v", "type": "user", "content": "More."}, samples.gemini_command("n", "two", "")]
    rows = [*samples.gemini_session([("one", "", 0)]), *second, {"$rewindTo": "v"}]
    assert commands(Audit.of(samples.write_lines(tmp_path / "a", rows), tmp_path)) == ["one"]


# Sub-agents


@pytest.mark.parametrize(
    ("arguments", "details", "verified"),
    [
        ({}, {}, None),
        ({}, {"toolStats": {"editFileCount": 2}}, None),
        ({}, {"toolStats": {"editFileCount": 0}}, True),
        ({"subagent_type": "Explore"}, {}, True),
    ],
)
def test_a_sub_agent_without_a_record_may_have_edited(audit, arguments, details, verified):
    session = Session().edit().run("pytest", PASSED).use("Agent", arguments, agentId="x", **details)
    found = audit(session.say("All tests pass."))
    assert (found.verified, found.endings[-1].done) == (verified, "supported" if verified else "unknown")


def test_one_in_the_background_may_edit_until_it_comes_back(audit):
    session = Session().use("Agent", {}, agentId="x", isAsync=True).run("pytest", PASSED).say("Waiting.")
    session.user("<task-notification>\n<task-id>x</task-id>").say("It is back.")
    assert audit(session).verified is None
    assert audit(session.run("pytest", PASSED)).verified is True


def test_its_calls_take_their_places_by_their_times(audit, tmp_path):
    child = Session("child", isSidechain=True)
    child.clock = 4.5  # its edit comes after the tests
    child.edit().save(tmp_path / "s/subagents", "agent-x")
    found = audit(Session().use("Agent", {}, agentId="x", isAsync=True).run("pytest", PASSED).run("ls").say("Done."))
    assert (commands(found), found.verified) == (["Agent", "pytest", "Edit", "ls"], False)


@pytest.mark.parametrize("has_a_file", [False, True])
def test_its_calls_are_read_once_from_its_file_or_from_its_progress(audit, tmp_path, has_a_file):
    child, session = Session("child", isSidechain=True).run("pytest", PASSED), Session().edit()
    if has_a_file:
        child.save(tmp_path / "s/subagents", "agent-x")
    result = session.use("Agent", {}, agentId="x").records.pop()
    for record in child.records:
        data = {"type": "agent_progress", "agentId": "x", "message": record}
        session.add("progress", data=data, parentToolUseID=result["message"]["content"][0]["tool_use_id"])
    session.records.append(result | {"uuid": "result"})
    found = audit(session.say("All tests pass."))
    assert (commands(found), verdicts(found)) == (["Edit", "Agent", "pytest"], (True, "supported"))


def test_a_sub_agent_inside_the_session_makes_calls_but_no_turns(audit):
    session = Session().edit()
    top = session.last
    session.records += Session("child", isSidechain=True).run("pytest", PASSED).say("The build passes.").records
    found = audit(session.back_to(top).say("All tests pass."))
    assert (len(found.endings), commands(found), found.claim) == (1, ["Edit", "pytest"], "supported")


def test_a_transcript_without_calls_accuses_nobody(tmp_path):
    result = {"type": "result", "subtype": "success", "session_id": "s", "result": "All tests pass."}
    (file := tmp_path / "a.json").write_text(json.dumps(result))
    assert [ending.done for ending in Audit.of(file, tmp_path).endings] == ["unknown"]


# Commands in the background


def ended(code):
    return f'<task-notification>\n<task-id>b7</task-id>\n<summary>"Tests" completed (exit code {code})</summary>'


@pytest.mark.parametrize(
    ("command", "news", "shown", "verified"),
    [
        ("pytest", ended(0), "", True),
        ("pytest", ended(1), "", False),
        ("pytest | tail", ended(0), "", None),
        ("pytest | tail", ended(0), f"     1\t{FAILED}", False),
        ("pytest | tail", ended(0), f"     1\t{PASSED}", True),
        ("go test ./...", "Any news?", "ok  \tshop\t0.1s", None),
    ],
)
def test_a_command_in_the_background_gets_its_result_later(audit, command, news, shown, verified):
    session = Session().edit().run(command, backgroundTaskId="b7").say("Waiting.").user(news)
    assert audit(session.use("Read", {"file_path": "/tmp/tasks/b7.output"}, shown)).verified is verified


def test_but_it_ran_where_it_was_started(audit):
    assert audit(Session().run("pytest", backgroundTaskId="b7").edit().user(ended(0)).say("Done.")).verified is False


@pytest.mark.parametrize(("command", "verified"), [("go test ./...", True), ("go test ./... | cat", None)])
def test_an_output_that_was_too_large_lacks_its_end(audit, command, verified):
    session = Session().edit().run(command, "Preview", stdout="ok  \tshop\t0.1s", persistedOutputPath="/a")
    assert audit(session).verified is verified
