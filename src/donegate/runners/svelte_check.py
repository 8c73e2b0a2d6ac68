"""svelte-check. Warnings alone tell nothing, since it prints the same when `--fail-on-warnings` makes them fail."""

from donegate.runners.base import Runner
from donegate.runners.closings import PATH, Closing, tally

_FOR_PEOPLE = r"svelte-check found (?!0 errors(?: and|,) [1-9])\d++ errors?(?: and|,) \d++ warning"
_FOR_MACHINES = r"\d{13} COMPLETED \d++ FILES (?!0 ERRORS [1-9])\d++ ERRORS"


class SvelteCheck(Runner):
    name = "svelte-check"
    kind = "typecheck"
    commands = ("svelte-check",)
    closings = (Closing(f"{_FOR_PEOPLE}|{_FOR_MACHINES}", tally("", "error")),)
    failing = rf'({PATH}):\d++:\d++\nError: (.*)|\d{{13}} ERROR "([^"\n]++)" \d++:\d++ (.*)'


RUNNER = SvelteCheck()
