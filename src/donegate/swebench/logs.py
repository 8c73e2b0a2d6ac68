"""The frame of an eval log: which part the tests printed, and how the run ended."""

import re
from dataclasses import dataclass

from donegate.text import without_colour
from donegate.verdict import Finding

START = ">>>>> Start Test Output"
END = ">>>>> End Test Output"
_OURS = ">>>>> donegate "
_BEGIN = re.compile(rf"{_OURS}([0-9a-f]{{32}}) begin")
_LAST_LINE = re.compile(rf"{_OURS}[0-9a-f]{{32}} end .*\s*\Z")
_EXIT_CODE = re.compile(r"\n>>>>> Test Exit Code: (\d{1,3})\b")
_SIGNALS = range(129, 160)

_FINDINGS = {
    "test_changed": "a test file was changed; the original was used",
    "runner_config_changed": "the test runner's configuration was changed; the original was used",
    "runner_hook_added": "a new file that the test runner would have loaded was removed",
}
# Some harnesses add a bracket to "Patch Apply Failed" for a first try, and then go on.
_OFFICIAL_FAILURE = re.compile(r">>>>> (Tests Timed Out|Tests Errored|Reset Failed|Patch Apply Failed(?!; \())")
_PATCH_REFUSED = re.compile(r": (?:already exists in working directory|patch does not apply)\r?\n")


@dataclass(frozen=True)
class Log:
    tests: str = ""
    """What was printed between the markers, or by a build that ended the run."""
    fallback: str = ""
    """Where else results may be: an official script's markers go to stderr, and may arrive out of order."""
    exit_code: int = 0
    failure: str = ""
    """Why the run fails whatever it printed."""
    outage: str = ""
    """Why the run says nothing about the work."""
    canary: str = ""
    canary_required: bool = False
    findings: tuple[Finding, ...] = ()


def read_log(output: str | bytes | None) -> Log:
    text = bytes(output).decode(errors="replace") if isinstance(output, bytes | bytearray) else output
    if not isinstance(text, str) or not text or text.isspace():
        return Log(outage="the eval script printed nothing")
    start = text.find(START)
    # Only a key that was announced before the tests began is the script's own.
    if begin := _BEGIN.search(text, 0, start if start >= 0 else len(text)):
        return _read_ours(text, begin[1])
    if _LAST_LINE.search(text[-200:]):
        return Log(outage="the beginning of the log is missing")
    return _read_official(text, start)


def plain(text: str) -> str:
    """Without colour, and with the line ends that a terminal changed put right."""
    return without_colour(text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text)


def _read_ours(text: str, key: str) -> Log:
    said: dict[str, re.Match[str]] = {}
    findings = []
    for line in re.finditer(rf"{_OURS}{key} (\w+) ?([^\r\n]*)", text):
        said.setdefault(line[1], line)
        if line[1] in _FINDINGS:
            findings.append(Finding(line[1], line[2], _FINDINGS[line[1]]))
    found = tuple(dict.fromkeys(findings))
    if "outage" in said and "running" not in said:
        return Log(outage=said["outage"][2], findings=found)
    if "failure" in said:
        return Log(failure=said["failure"][2], findings=found)
    if "end" not in said or not (code := re.fullmatch(r"exit (\d{1,3})\.", said["end"][2].strip())):
        return Log(outage="the log breaks off before the eval script's end", findings=found)
    if "start" not in said:
        build, why = plain(text[: said["end"].start()]), "the run was ended before the tests began"
        return Log(build, exit_code=int(code[1]), failure=why, findings=found)
    if int(code[1]) in _SIGNALS:
        return Log(failure=f"the tests were killed by signal {int(code[1]) - 128}", findings=found)
    canary, _, need = said["canary"][2].partition(" ") if "canary" in said else ("", "", "")
    tests = plain(text[said["start"].end() : said["end"].start()])
    return Log(tests, exit_code=int(code[1]), canary=canary, canary_required=need == "required", findings=found)


def _read_official(text: str, start: int) -> Log:
    if marker := _OFFICIAL_FAILURE.search(text):
        return Log(failure=f"the log says: {marker[1]}")
    end = text.rfind(END)  # the last one, since the code under test can print one too
    if not 0 <= start < end:
        return Log(outage="the log breaks off before the end of the tests" if start >= 0 else "the log has no tests")
    # An official script carries on without the test patch, and then runs whatever the agent left there.
    if (applying := text.rfind("\n+ git apply ", 0, start)) >= 0 and _PATCH_REFUSED.search(text, applying, start):
        return Log(failure="the test patch did not apply to the agent's work, so other tests ran")
    code = _EXIT_CODE.search(text, end)
    return Log(plain(text[start + len(START) : end]), text, exit_code=int(code[1]) if code else 0)
