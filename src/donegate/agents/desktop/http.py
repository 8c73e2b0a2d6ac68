"""A desktop agent behind a server that answers `POST /act`."""

import json
from base64 import b64encode
from urllib.parse import urlsplit

import anyio

from donegate.agents.chat import Json
from donegate.agents.desktop.steps import Brief, History
from donegate.desktops.protocol import Action, Observation
from donegate.errors import AgentError, InputError
from donegate.files import validate
from donegate.network import client_options, host_of
from donegate.text import printable, shorten
from donegate.transcripts.node import Node


class HttpAgent:
    """Holds no connection between requests, so nothing needs closing."""

    def __init__(self, url: str, *, timeout: float = 300) -> None:
        self._host, self._timeout = host_of(url, "the agent's address"), timeout
        parts = urlsplit(url)
        self._url = parts._replace(path=parts.path.rstrip("/").removesuffix("/act") + "/act").geturl()

    async def act(self, observation: Observation, task: Brief, history: History) -> Action:
        request = {
            "screenshot_b64": b64encode(observation.screenshot).decode(),
            "instruction": task.instruction,
            "message": observation.message,
            "task_id": task.task_id,
            "viewport": observation.viewport,
            "accessibility_tree": observation.accessibility_tree,
            "step_count": len(history),
        }
        return self._read(await self._post(request))

    async def _post(self, request: Json) -> str:
        import httpx2

        client = httpx2.AsyncClient(timeout=None, **client_options(self._host))
        headers = {"Content-Type": "application/json"}
        try:
            with anyio.fail_after(self._timeout):
                response = await client.post(self._url, content=json.dumps(request), headers=headers)
        except TimeoutError:
            raise self._error(f"did not answer within {self._timeout:g} seconds") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise self._error(f"could not be reached: {str(error) or type(error).__name__}") from None
        finally:
            with anyio.CancelScope(shield=True):
                await client.aclose()
        if not response.is_success:
            raise self._error(f"answered {response.status_code}: {response.text}")
        return response.text

    def _read(self, text: str) -> Action:
        try:
            reply = json.loads(text)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise self._error(f"sent something that is no JSON object: {text}")
        # Servers send every field that they know, most of them null.
        fields = {name: reply[name] for name in Action.model_fields if reply.get(name) is not None}
        if (kind := _meaning(Node(reply))) == "error":
            raise self._error(f"reported an error: {text}")
        try:
            return validate(Action, {**fields, "type": kind}, "sent no usable action")
        except InputError as error:
            raise self._error(str(error)) from None

    def _error(self, problem: str) -> AgentError:
        """It names only the host, since the URL may hold a password."""
        return AgentError(" ".join(printable(f"the agent at {self._host} {shorten(problem, 500)}").split()))


def _meaning(reply: Node) -> str:
    """The action's type. openadapt-evals' agents also say `done` when they break, give up or wait."""
    kind, raw = reply["type"].string.strip().lower(), reply["raw_action"]
    if reply["error"] or (kind == "done" and (raw["error"] or raw["parse_error"])):
        return "error"
    if kind == "done" and ("fail_reason" in raw or reply["answer"].string == "FAIL"):
        return "give_up"
    if kind == "done":
        kind = raw["waa_action"].string.lower() or kind
    return "give_up" if kind == "fail" else kind
