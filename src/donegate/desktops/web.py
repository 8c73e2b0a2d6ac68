"""What a task needs from servers other than the guest: its files, and an evaluator's verdict."""

import hashlib
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import httpx2
from pydantic import AfterValidator

from donegate.errors import SetupError
from donegate.network import client_options
from donegate.sandboxes.cache import Entry
from donegate.text import printable
from donegate.verdict import Verdict

TIMEOUT = 180.0


def web_address(url: str) -> str:
    try:
        if (parsed := httpx2.URL(url)).scheme in ("http", "https") and parsed.host:
            return url
    except httpx2.InvalidURL:
        pass
    raise ValueError(f"{url!r} is not an http:// or https:// address")


Url = Annotated[str, AfterValidator(web_address)]


def _client(url: str) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(timeout=TIMEOUT, **client_options(httpx2.URL(url).host))


async def downloaded(url: str) -> Path:
    """The cached copy, fetched if there is none. Only a whole download gets into the cache."""
    path = Entry("download", hashlib.sha256(url.encode()).hexdigest()[:32]).path
    if path.exists():
        with suppress(OSError):
            path.touch()  # for `cache prune`, which goes by the last use
        return path
    try:
        async with _client(url) as client:
            reply = await client.get(url, follow_redirects=True)
        if reply.status_code != 200:
            raise SetupError(f"{url} could not be downloaded: HTTP {reply.status_code}")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        partial.write_bytes(reply.content)
        return partial.replace(path)
    except (httpx2.HTTPError, OSError) as error:
        raise SetupError(f"{url} could not be downloaded: {str(error) or type(error).__name__}") from None


async def remote_verdict(url: str, task: Mapping[str, Any]) -> Verdict:
    """`url` is the server's address, with or without /evaluate."""
    address = httpx2.URL(url)
    address = address.copy_with(path=address.path.rstrip("/").removesuffix("/evaluate") + "/evaluate")
    try:
        async with _client(url) as client:
            reply = await client.post(address, json={**task, "agent_last_action": "DONE"})
    except httpx2.HTTPError as error:
        return Verdict(None, f"the evaluator did not answer: {str(error) or type(error).__name__}")
    shown = printable(reply.text[:300])
    if reply.status_code != 200:
        return Verdict(None, f"the evaluator answered HTTP {reply.status_code}: {shown}")
    try:
        answer = reply.json()
        score = answer["score"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return Verdict(None, f"the evaluator gave no score: {shown}")
    if type(score) not in (int, float) or not 0 <= score <= 1:
        return Verdict(None, f"the evaluator gave no score from 0 to 1: {shown}")
    if answer.get("error") or answer.get("error_type") in ("infrastructure", "evaluation"):
        return Verdict(None, f"the evaluator reported an error: {shown}")
    return Verdict(score, printable(str(answer.get("reason") or "")[:1000]))
