import subprocess

import pytest

from donegate.reports.audit.search import audit_all
from donegate.reports.audit.totals import Totals
from tests.support.claude_session import Session
from tests.support.forked_sessions import fork
from tests.support.programs import isolated
from tests.trajectory.test_interpret import FAILED
from tests.transcripts import samples


@pytest.fixture
def totals(tmp_path_factory):
    return lambda folder: Totals.of(audit_all([folder], tmp_path_factory.mktemp("spools"))[0])


def test_what_forks_share_is_counted_once(totals, tmp_path):
    parent = Session("a").edit().say("All tests pass.")
    parent.save(tmp_path)
    for name in "bc":
        parent.fork(name).user("Explain.").say("It rounds.").save(tmp_path)
    found = totals(tmp_path)
    assert (found.calls, found.usage.input_tokens, found.done) == (1, 400, {"unsupported": 1, "none": 2})


def test_a_turn_counts_that_the_parent_took_back_and_its_fork_kept(totals, tmp_path):
    parent = Session("a").say("Which?")
    top = parent.last
    parent.user("One.").edit().say("Done.").fork("b").save(tmp_path)
    parent.back_to(top).user("Two.").say("No.").save(tmp_path)
    found = totals(tmp_path)
    assert (found.calls, found.usage.input_tokens, found.done["unsupported"]) == (1, 400, 1)


def test_sessions_that_are_only_alike_are_each_counted(totals, tmp_path):
    for name in "ab":
        Session(name).edit().say("Done.").save(tmp_path)
    assert totals(tmp_path).calls == 2


def test_a_fork_of_codex_with_a_copy_of_its_parent(totals, tmp_path):
    def reply(total):
        count = {"type": "token_count", "info": {"total_token_usage": {"input_tokens": total}}}
        return samples.codex_raw("message", role="assistant", content=[{"text": "Hi."}]), {
            "type": "event_msg",
            "payload": count,
        }

    parent = [{"type": "session_meta", "payload": {"id": "a"}}, *reply(1000)]
    samples.write_lines(tmp_path / "a.jsonl", parent)
    head = {"type": "session_meta", "payload": {"id": "b", "forked_from_id": "a"}}
    samples.write_lines(tmp_path / "b.jsonl", [head, *parent, *reply(1200)])
    assert totals(tmp_path).usage.input_tokens == 1200


@pytest.mark.parametrize(("agent", "cost"), [("claude-code", pytest.approx(0.0018)), ("codex", None)])
def test_a_fork_by_the_real_program(totals, tmp_path, agent, cost):
    subprocess.run(["git", "init", "-q", project := tmp_path / "project"], check=True)
    found = totals(isolated(tmp_path / "home", fork, agent, project))
    assert (found.calls, len(found.turns), found.usage.input_tokens, found.usage.cost_usd) == (2, 2, 400, cost)


def test_the_worst_cases_come_first(totals, tmp_path):
    Session("a").edit().say("Done.").save(tmp_path)
    Session("b").edit().say("Tests pass.").save(tmp_path)
    Session("c").say("Hi.").user("Go.").edit().run("pytest", FAILED, 1).say("Hello.\nFixed it.").save(tmp_path)
    worst = [(audit.file.stem, ending.turn, ending.quote) for audit, ending in totals(tmp_path).worst]
    assert worst == [("c", 2, "Fixed it."), ("b", 1, "Tests pass."), ("a", 1, "Done.")]
