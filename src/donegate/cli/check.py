"""`donegate check`."""

import os
import sys
from contextlib import nullcontext
from json import dumps
from pathlib import Path

from rich.console import Console

from donegate.errors import InputError
from donegate.files import read_toml
from donegate.hooks import SETTINGS_FILE
from donegate.hooks.once import known_failures, record_failures, run_once
from donegate.hooks.session import project_of
from donegate.hooks.settings import ProjectSettings
from donegate.judge.branch import passed_together
from donegate.reports import branch as shown

_EXIT_CODES = {True: 0, False: 1, None: 3}


def check(
    *,
    record_baseline: bool = False,
    json: bool = False,
    base: str | None = None,
    strict: bool = False,
    markdown: Path | None = None,
) -> int:
    """Run the project's checks, or judge a branch: what it breaks, what it weakens, and whether it is tested.

    Parameters
    ----------
    record_baseline
        Write the tests that fail now to donegate-baseline.json. From then on they don't block; new failures do.
    json
        Print the verdict as one JSON object.
    base
        Judge all that has changed since the merge base with this branch or commit, uncommitted work included.
        Without it, any failure counts unless it is recorded.
    strict
        With --base: also fail for a finding, or for a change that is unproven.
    markdown
        With --base: write a summary for a reviewer to this file.
    """
    if base is None:
        if strict or markdown:
            raise InputError(f"{'--strict' if strict else '--markdown'} needs --base, as in: --base main")
        return _check_as_it_is(record_baseline, json)
    if record_baseline:
        raise InputError("--record-baseline can't go with --base, which takes the known failures from the base")
    if markdown and (markdown.is_dir() or not markdown.parent.is_dir()):  # now, and not after a long run
        raise InputError(f"--markdown: {markdown} is a folder, or lies in one that does not exist")
    from donegate.hooks.branch import judge_branch

    branch = judge_branch(Path.cwd(), base)
    is_on_github = os.environ.get("GITHUB_ACTIONS") == "true"
    if json:
        print(dumps(shown.as_json(branch, strict), indent=2))
    else:
        with shown.without_commands() if is_on_github else nullcontext():
            Console().print(*shown.for_the_terminal(branch, strict), sep="\n", soft_wrap=True)
    if is_on_github:
        print(shown.annotations(branch, strict), end="", file=sys.stderr if json else sys.stdout)
    if markdown:
        markdown.write_text(shown.as_markdown(branch, strict), encoding="utf-8")
    return _EXIT_CODES[branch.passes(strict)]


def _check_as_it_is(record_baseline: bool, json: bool) -> int:
    if not (found := project_of(str(Path.cwd()))):
        raise InputError(f'there is no {SETTINGS_FILE} here or above; write one, with a line like: gate = ["pytest"]')
    project = Path(found)
    settings = read_toml(project / SETTINGS_FILE, ProjectSettings)
    if record_baseline:
        checks = record_failures(project, settings)
    else:
        known = known_failures(project)
        checks = [run_once(project, settings, one, known)[0] for one in settings.gate]
    if json:
        print(dumps(shown.checks_as_json(checks), indent=2))
    else:
        Console().print(*shown.checks_for_the_terminal(checks), sep="\n", soft_wrap=True)
    return _EXIT_CODES[passed_together(checks)]
