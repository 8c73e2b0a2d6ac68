"""The API client, over real HTTP on loopback. The model is scripted."""

import gc
import json
import subprocess
import sys
import traceback

import anyio
import psutil
import pytest

from donegate.agents.chat import ChatModel, ContextFull, ToolsRejected
from donegate.errors import InputError, ModelError
from donegate.trajectory.model import Usage
from tests.support.model_server import Drop, Fail, Hang, ModelServer, Raw

pytestmark = pytest.mark.anyio

KEY = "sk-dummy-for-tests"
HELLO = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": "bash"}}]


@pytest.fixture(autouse=True)
def dummy_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


@pytest.fixture
def pauses(monkeypatch):
    """Note the pauses instead of sitting through them."""
    noted, sleep = [], anyio.sleep

    async def note(seconds):
        noted.append(seconds)
        await sleep(0)

    monkeypatch.setattr(anyio, "sleep", note)
    return noted


async def failure_of(script):
    with ModelServer(script) as server, pytest.raises(ModelError) as caught:
        await ChatModel("m", server.url).ask(HELLO, TOOLS)
    return caught.value, len(server.requests)


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://localhost", "http://", "http://localhost:x", "http://[::1", "http://a b"]
)
def test_a_malformed_url_is_refused_and_its_source_named(url, monkeypatch):
    with pytest.raises(InputError, match="--base-url"):
        ChatModel("m", url)
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        ChatModel("m", None)


@pytest.mark.parametrize("url", [None, "https://localhost.invalid/v1", "http://127.0.0.1.invalid"])
def test_a_remote_server_needs_a_key(url, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(InputError, match="OPENAI_API_KEY is not set"):
        ChatModel("m", url)


def test_a_key_that_cannot_be_sent_is_refused_unquoted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    with pytest.raises(InputError) as caught:
        ChatModel("m", "http://localhost")
    assert KEY not in str(caught.value)


def test_the_library_is_not_loaded_before_the_first_request():
    code = "import sys, donegate.agents.builtin as b; b.BuiltinAgent('m', 'http://[::1]'); print(*sys.modules)"
    assert "openai" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


async def test_a_local_server_needs_no_key_and_may_be_named_in_the_environment(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with ModelServer(["Hi"]) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert (await ChatModel("m", None).ask(HELLO)).text == "Hi"
    assert server.requests == [{"model": "m", "messages": HELLO}]


async def test_a_local_server_is_not_asked_through_a_proxy(monkeypatch):
    with ModelServer(["Hi"]) as server, ModelServer(["Wrong"]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert (await ChatModel("m", server.url).ask(HELLO)).text == "Hi"


async def test_short_outages_are_waited_out_as_the_server_asks(pauses):
    past = "Wed, 21 Oct 2015 07:28:00 GMT"
    script = [
        Fail(429, retry_after="7"),
        Fail(503, retry_after=past),
        Drop(),
        Fail(500, retry_after="?"),
        "Hi",
    ]
    with ModelServer(script) as server:
        assert (await ChatModel("m", server.url).ask(HELLO)).text == "Hi"
    assert pauses[:2] == [7, 0]
    assert 0 < pauses[2] < pauses[3]


@pytest.mark.parametrize(
    "reply",
    [Fail(503, retry_after=None), Drop(), Raw('{"choices": [{"message": {}, "finish_reason": "error"}]}')],
)
async def test_a_lasting_outage_is_given_about_half_a_minute(reply, pauses):
    error, requests = await failure_of([reply])
    assert "after 6 attempts" in str(error)
    assert requests == 6
    assert 23 <= sum(pauses) <= 31


async def test_a_wait_beyond_all_patience_is_not_begun(pauses):
    error, requests = await failure_of([Fail(429, retry_after="3600")])
    assert "3600 s" in str(error)
    assert (requests, pauses) == (1, [])


async def test_a_server_that_never_answers_is_an_outage():
    with ModelServer([Hang()]) as server, pytest.raises(ModelError, match="did not answer in time"):
        await ChatModel("m", server.url, timeout=0.05, patience=0.01).ask(HELLO)


@pytest.mark.parametrize(
    "reply",
    [
        Fail(401, f"Incorrect API key: {KEY}"),
        Fail(404, "no such model"),
        Fail(400, "Unsupported parameter: 'temperature'"),
        Raw(f"<html>\n{KEY}\n{'x' * 5000}</html>"),
        Raw(""),
        Raw("[]"),
        Raw('{"choices": []}'),
        Raw('{"choices": [{"text": "Done."}]}'),
    ],
)
async def test_what_waiting_cannot_mend_fails_at_once_in_one_line_without_the_key(reply):
    error, requests = await failure_of([reply])
    assert (type(error), requests) == (ModelError, 1)
    assert "\n" not in str(error)
    assert len(str(error)) < 700
    assert KEY not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "This model's maximum context length is 8192 tokens.", ContextFull),
        (400, "request (9000 tokens) exceeds the available context size (8192 tokens)", ContextFull),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", ContextFull),
        (413, "Request Entity Too Large", ContextFull),
        (400, "gemma:2b does not support tools", ToolsRejected),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', ToolsRejected),
        (404, "No endpoints found that support tool use.", ToolsRejected),
        (500, "tools param requires --jinja flag", ToolsRejected),
        (429, "Too many tokens a minute for this context length", ModelError),
        (500, "Failed to parse tool call arguments", ModelError),
    ],
)
async def test_rejections_are_told_apart(status, message, kind):
    error, _ = await failure_of([Fail(status, message)])
    assert type(error) is kind


async def test_a_reply_may_come_in_parts_and_without_token_counts():
    message = {"content": [{"type": "thinking"}, {"type": "text", "text": "Hi"}]}
    with ModelServer([Raw(json.dumps({"choices": [{"message": message}]}))]) as server:
        reply = await ChatModel("m", server.url).ask(HELLO)
    assert (reply.text, reply.usage) == ("Hi", Usage())


async def test_no_socket_outlives_an_answer_a_failure_or_a_cancellation():
    gc.disable()  # The collector would close what was leaked.
    try:
        with ModelServer([Fail(503), "Hi", Fail(401), Hang()]) as server:
            model = ChatModel("m", server.url)
            await model.ask(HELLO)
            with pytest.raises(ModelError):
                await model.ask(HELLO)
            async with anyio.create_task_group() as group:
                group.start_soon(model.ask, HELLO)
                while len(server.requests) < 4:
                    await anyio.sleep(0.01)
                group.cancel_scope.cancel()
            peers = [connection.raddr for connection in psutil.Process().net_connections("tcp")]
            assert server.url not in [f"http://{peer.ip}:{peer.port}/v1" for peer in peers if peer]
    finally:
        gc.enable()
