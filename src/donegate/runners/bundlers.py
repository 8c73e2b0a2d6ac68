"""What builds JavaScript and web sites. None names its errors so that they could be told apart."""

from collections.abc import Mapping

from donegate.runners.base import Runner
from donegate.runners.closings import Closing, Kind, failure, success


class Bundler(Runner):
    kind = "build"
    passes_line_by_line = True  # it builds in stages, or several times

    def __init__(self, command: str, *, built: str, failed: str, start: str = "") -> None:
        self.name = f"{command.split()[0]}:build"
        # A makefile's rule that has one of `commands` is taken for a check, and a rule that builds is none.
        self.other_commands: Mapping[str, Kind | None] = {command: "build"}
        # The first failure takes in the rest, so that one run has one closing.
        self.closings = (Closing(built, success), Closing(f"(?:{failed})(?s:.*)", failure))
        self.start = start


_TIME = r"\d[\d.]*+ ?m?s"
_WEBPACK = r"(?:webpack(?: \d\S*+)?|\S++ \(webpack \d[^\s)]*+\)) compiled "
_FORMAT = "(?:CJS|ESM|IIFE|DTS)"

VITE = Bundler(
    "vite build",
    built=r"✓ built in \d",
    failed=rf"[✗x] Build failed in {_TIME}$|error during build:$",
)
# The legend under the routes is its last word. Types are checked and pages rendered after `Compiled successfully`.
NEXT = Bundler(
    "next build",
    built=r"(?:[○●◐ƒλ]  \((?:Static|SSG|ISR|Dynamic|Server|Partial Prerender)\)  .*+\n)+",
    failed=r"Failed to (?:compile|type check)\.$|> Build (?:error occurred|failed because of )"
    r"|(?: ?\S )?Next\.js build worker exited with code|Export encountered (?:an error|errors) on ",
)
WEBPACK = Bundler(
    "webpack",
    built=rf"{_WEBPACK}(?:successfully|with \d++ warning)",
    failed=rf"{_WEBPACK}with \d++ error",
)
TSUP = Bundler(
    "tsup",
    start=f"{_FORMAT} Build start$",
    built=rf"{_FORMAT} ⚡\S? Build success in \d",
    failed=f"{_FORMAT} Build (?:failed|error)$",
)
BUN = Bundler(
    "bun build",
    built=rf"Bundled \d++ modules? in {_TIME}$| *+\[{_TIME}\] compile  ",
    failed=r'error: (?:Could not resolve: "|No matching export in ")',
)
ASTRO = Bundler(
    "astro build",
    built=r"\d\d:\d\d:\d\d \[build\] Complete!$",
    failed=r"\d\d:\d\d:\d\d \[ERROR\] \[vite\] [✗x] Build failed",
)
DOCUSAURUS = Bundler(
    "docusaurus build",
    built=r'\[SUCCESS\] Generated static files in "',
    failed=r"\[ERROR\] (?:Error: )?Unable to build website for locale ",
)
