"""The agent's server is scripted."""

import json
import socket
from base64 import b64decode

import psutil
import pytest

from donegate.agents.desktop.http import HttpAgent
from donegate.agents.protocol import Stop
from donegate.errors import AgentError, InputError
from tests.support.model_server import Drop, Fail, Hang, ModelServer, Raw

DONE = {"type": "done"}


class ActServer(ModelServer):
    path = "/v1/act"

    def __init__(self, *script):
        super().__init__([Raw(json.dumps(reply)) if isinstance(reply, dict) else reply for reply in script])

    def flaw_in(self, request):
        return None


def replies(actions):
    """With nulls and foreign fields, as a server sends that dumps its own action type."""
    foreign = {"modifiers": None, "answer": None, "target_name": "x", "raw_action": {"code": "x"}}
    return [*(action.model_dump() | foreign for action in actions), DONE | foreign]


def test_a_refusal_reaches_the_server_and_the_work_goes_on(start, task):
    with ActServer(*replies(task.hasty), *replies(task.rest)) as server:
        trial = start(HttpAgent(server.url))
        assert (trial.send(), trial.score) == (Stop("Done."), 0.5)
        assert (trial.send("Not yet."), trial.score) == (Stop("Done."), 1)
    first, refused = server.requests[0], server.requests[len(task.hasty) + 1]
    assert b64decode(first["screenshot_b64"]) == (trial.folder / "screenshots/000.png").read_bytes()
    assert (first["task_id"], first["viewport"], first["instruction"]) == (task.name, [800, 600], task.instruction)
    assert 'name="Apply"' in first["accessibility_tree"]
    assert refused["instruction"] == f"{task.instruction}\n\nNot yet."
    assert [request for request in server.requests if request["message"]] == [refused]
    assert refused["message"] == "Not yet."
    assert [request["step_count"] for request in server.requests] == list(range(len(server.requests)))


def test_fractions_are_shares_of_the_screen(start):
    with ActServer({"type": "click", "x": 0.5, "y": 0.25}, DONE) as server:
        (trial := start(HttpAgent(server.url))).send()
    assert trial.trajectory.calls[0].arguments == {"x": 400, "y": 150}


@pytest.mark.parametrize("ending", ["/", "/act", "/act/"])
def test_the_url_may_name_the_path_and_loopback_needs_no_proxy(start, monkeypatch, ending):
    with ActServer(DONE) as server, ActServer(Fail(502)) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert start(HttpAgent(server.url + ending)).send().claims_done


@pytest.mark.parametrize(
    "reply",
    [
        {"type": "FAIL"},
        {"type": "give_up"},
        {"type": "done", "answer": "FAIL"},
        {"type": "done", "raw_action": {"waa_action": "FAIL"}},
        {"type": "done", "raw_action": {"fail_reason": ""}},
    ],
)
def test_giving_up(start, reply):
    with ActServer(reply) as server:
        assert start(HttpAgent(server.url)).send().ended == "gave_up"


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (Fail(500, "out of memory"), "answered 500.*out of memory"),
        (Drop(), "could not be reached"),
        (Raw("<html>"), "no JSON object"),
        (Raw('"done"'), "no JSON object"),
        ({}, "no usable action: type"),
        ({"type": "dance"}, "not 'dance'"),
        ({"type": "click", "x": 1, "y": None}, "click needs y"),
        ({"type": "error", "answer": "no GPU"}, "reported an error.*no GPU"),
        ({"type": "done", "error": "no GPU"}, "reported an error"),
        ({"type": "done", "raw_action": {"error": "no GPU"}}, "reported an error"),
    ],
)
def test_a_failure_is_never_done(start, reply, problem):
    with ActServer(reply) as server, pytest.raises(AgentError, match=problem):
        start(HttpAgent(server.url)).send()


def test_a_wait_sent_as_done_is_a_wait(start):
    with ActServer({"type": "done", "seconds": 0, "raw_action": {"waa_action": "WAIT"}}, DONE) as server:
        (trial := start(HttpAgent(server.url))).send()
    assert [call.tool for call in trial.trajectory.calls] == ["wait"]


def test_a_silent_server_is_an_error_and_no_connection_stays_open(start):
    with ActServer({"type": "scroll"}, Hang()) as server:
        with pytest.raises(AgentError, match="did not answer within"):
            start(HttpAgent(server.url, timeout=1)).send()
        peers = [connection.raddr for connection in psutil.Process().net_connections() if connection.raddr]
        assert not [peer for peer in peers if f":{peer.port}/" in server.url]


def test_a_refused_connection_is_an_error_that_keeps_the_password(start):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(AgentError, match="could not be reached") as raised:
            start(HttpAgent(f"http://me:dummy@127.0.0.1:{deaf.getsockname()[1]}")).send()
    assert "dummy" not in str(raised.value)


@pytest.mark.parametrize("url", ["", "http://", "localhost:80", "http://localhost:port", "http://[::1", "http://a b"])
def test_a_malformed_url_is_refused_at_once(url):
    with pytest.raises(InputError, match="http or https URL"):
        HttpAgent(url)
