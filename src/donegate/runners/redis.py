"""The Tcl test suite of Redis and Valkey, `./runtest`."""

import re

from donegate.runners.base import Runner, Status, worst_of

# Each status with what the runner adds to the name. `[ignore]` is left out: its reason can't be told from the name.
_KINDS = {
    "ok": (Status.PASSED, re.compile(r" \(\d++ ?m?s\)$")),
    "skip": (Status.SKIPPED, re.compile(r"$")),
    "err": (Status.FAILED, re.compile(r" in \S++$")),
}
_RESULT = re.compile(r"^(?:\*\*\* )?\[(ok|skip|err)\]: (.+)", re.MULTILINE)


class Redis(Runner):
    name = "redis"

    def parse(self, output: str) -> dict[str, Status]:
        lines = ((*_KINDS[word], text.rstrip()) for word, text in _RESULT.findall(output))
        return worst_of((ending.sub("", text).strip(), status) for status, ending, text in lines)


RUNNER = Redis()
