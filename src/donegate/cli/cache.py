"""`donegate cache`."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from json import dumps
from typing import Any, Literal

from rich.console import Console
from rich.table import Table

from donegate.errors import InputError
from donegate.reports.terminal import plain
from donegate.sandboxes.cache import Entry, cache_folder, last_asked_for
from donegate.sandboxes.container import OwnImage

_DAY = 86400


@dataclass(frozen=True)
class _Item:
    thing: Entry | OwnImage
    about: str
    used: float
    size: int

    def as_json(self) -> dict[str, Any]:
        thing, used = self.thing, datetime.fromtimestamp(self.used, UTC).isoformat(timespec="seconds")
        return {"kind": thing.kind, "name": thing.name, "about": self.about, "bytes": self.size, "last_used": used}


def cache(action: Literal["list", "prune"] = "list", /, *, unused_days: float = 30, json: bool = False) -> int:
    """List the cached images, setups and downloads, or remove those that have not been used lately.

    Parameters
    ----------
    action
        `prune` never removes what a sandbox is using. Whatever is needed again is made again.
    unused_days
        For prune: remove what has not been used for this long. 0 removes all.
    json
        Print what is kept and what was removed as one JSON object.
    """
    if not 0 <= unused_days < math.inf:
        raise InputError(f"--unused-days must be 0 or more, not {unused_days}")
    kept: list[_Item] = []
    removed: list[_Item] = []
    for item in _items():
        is_due = action == "prune" and item.used <= time.time() - unused_days * _DAY
        (removed if is_due and item.thing.prune() else kept).append(item)
    if json:
        lists = {"entries": [item.as_json() for item in kept], "removed": [item.as_json() for item in removed]}
        print(dumps({"folder": str(cache_folder()), **lists}, indent=2))
        return 0
    console = Console()
    if shown := removed if action == "prune" else kept:
        console.print(_table(shown))
    if action == "prune":
        console.print(f"Removed: {_total(removed)}.")
    console.print(plain(f"In the cache at {cache_folder()}: {_total(kept)}."), soft_wrap=True)
    return 0


def _items() -> Iterator[_Item]:
    things: list[Entry | OwnImage] = [*OwnImage.all(), *Entry.all()]
    for thing in things:
        about, used = last_asked_for(thing.key) or (thing.name, thing.made_at())
        yield _Item(thing, about, used, thing.size())


def _table(items: list[_Item]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Kind", no_wrap=True)
    table.add_column("MB", justify="right", no_wrap=True)
    table.add_column("Last used", no_wrap=True)
    table.add_column("What", overflow="fold")
    for item in items:
        day = f"{datetime.fromtimestamp(item.used):%Y-%m-%d}"
        table.add_row(item.thing.kind, f"{item.size / 1e6:,.1f}", day, plain(item.about))
    return table


def _total(items: list[_Item]) -> str:
    return f"{len(items)} {'entry' if len(items) == 1 else 'entries'}, {sum(item.size for item in items) / 1e6:,.1f} MB"
