"""TypeScript's compiler. Unless it writes to a terminal it closes with nothing, so each error counts for itself."""

from collections.abc import Mapping

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, Counts, Kind


class Tsc(Runner):
    name = "tsc"
    kind = "typecheck"
    commands = ("tsc", "vue-tsc", "tsgo")
    other_commands: Mapping[str, Kind | None] = dict.fromkeys(("tsc -v", "tsc --clean", "tsc --noCheck"))
    config_files = r"tsconfig(\.[a-z]+)?\.json"
    closings = (Closing(r"(?:\S.*(?:\(\d+,\d+\):|:\d+:\d+ -) )?error TS\d+: ", lambda _: Counts(None, 1)),)
    early = r"(?:.* )?error TS(?:1\d{3}|[56]0\d\d|18003):(?= .*(?:expected|ption|not found|No inputs|Cannot))"
    failing = r"(?:(\S.*?)(?:\(\d+,\d+\):|:\d+:\d+ -) )?error (TS\d+: .*)"
    closes_in_parts = True
    closes_only_to_fail = True


RUNNER = Tsc()
