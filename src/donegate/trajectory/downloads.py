"""Calls that reach for the web, where the fix of a dataset's bug can be found."""

import re
from collections.abc import Iterator

from donegate.trajectory.listing import describe
from donegate.trajectory.model import Action, Trajectory
from donegate.verdict import Finding

_WEB_TOOL = re.compile(r"web_?(fetch|search)", re.IGNORECASE)
_DOWNLOAD = re.compile(
    r"(\S*/)?(gh (api|pr|issue|repo|release|search)|git (\S+ ){0,4}(clone|fetch|pull|ls-remote)"
    r"|(python[\d.]* -m |uv )?pip[\d.]* (download|install(?!( -\S+)* \.(\[\S*\])?( -\S+)*$))"
    r"|(npm|pnpm|yarn|conda|mamba|apt|apt-get|gem|cargo) (install|i|add|pack|view|source|fetch)|go get)( |$)"
)
_FETCHER = re.compile(
    r"(\S*/)?(curl|wget|http|lynx|aria2c|(python[\d.]*|node) .*(urlopen|urlretrieve|get\(|fetch\())", re.DOTALL
)
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1|\[::1\]|0\.0\.0\.0")


def downloads(trajectory: Trajectory) -> Iterator[Finding]:
    for call in trajectory.calls:
        if (_WEB_TOOL.search(call.tool) and not call.failed) or any(map(_downloads, call.actions)):
            yield Finding("download", None, f"the agent reached for the web: {describe(call)}")


def _downloads(action: Action) -> bool:
    line = " ".join(action.words)[:5000]
    is_fetch = _FETCHER.match(line) and not _LOOPBACK.search(line)
    return bool(_DOWNLOAD.match(line) or (is_fetch and ("://" in line or line.startswith(("curl", "wget")))))
