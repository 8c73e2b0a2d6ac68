"""`donegate audit`."""

import sys
from os.path import isdir
from pathlib import Path
from tempfile import TemporaryDirectory

from donegate.errors import InputError
from donegate.reports.audit.as_json import write_json
from donegate.reports.audit.as_text import overview, timeline
from donegate.reports.audit.search import audit_all
from donegate.text import printable


def audit(*transcripts: Path, json: bool = False) -> int:
    """Say what an agent did, and whether its claims hold, from its transcripts.

    Parameters
    ----------
    transcripts
        Files of Claude Code, Codex, Gemini CLI, Copilot CLI, Cursor, OpenCode, mini-swe-agent, SWE-agent or
        OpenHands, ATIF files, or folders to search for them.
    json
        Print the totals and every transcript's calls as one JSON object.
    """
    if not transcripts:
        raise InputError("name a transcript, or a folder of them")
    with TemporaryDirectory(prefix="donegate-audit-") as temporary:
        audits, errors, all_read = audit_all(transcripts, temporary)
        for error in errors:
            print(f"donegate: {printable(str(error))}", file=sys.stderr)
        if not audits and all(map(isdir, transcripts)):
            raise InputError(f"found no transcript in {', '.join(map(str, transcripts))}")
        if json:
            write_json(audits, sys.stdout)
        elif audits:
            for line in timeline(audits[0]) if len(audits) == 1 else overview(audits):
                print(line)
    return 0 if all_read else 2
