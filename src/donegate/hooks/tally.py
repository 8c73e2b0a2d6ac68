"""What the hook has refused lately, and what came of it."""

from collections import Counter

from donegate.hooks.memory import KEPT_DAYS
from donegate.text import counted

_ENDINGS = {
    "mended": "then passed",
    "answered": "undid or explained a change to the checks",
    "left_failing": "left failures, with a reason",
    "gave_up": "gave up",
    "exhausted": "still failed at the end",
    "unsettled": "ended unchecked",
}


def tally_of(requests: list[list[str]]) -> dict[str, int]:
    """From the decisions for each prompt. The endings are of the prompts that were refused, and add up to those."""
    refused = [decisions for decisions in requests if {"refused", "questioned"}.intersection(decisions)]
    endings = Counter(map(_ending, refused))
    totals = {"prompts": len(requests), "warned": sum("warned" in one for one in requests), "refused": len(refused)}
    return totals | {ending: endings[ending] for ending in _ENDINGS}


def _ending(decisions: list[str]) -> str:
    if decisions[-1] == "accepted":
        return "mended" if "refused" in decisions else "answered"
    return decisions[-1] if decisions[-1] in _ENDINGS else "unsettled"


def describe_tally(tally: dict[str, int]) -> list[str]:
    if not tally["prompts"]:
        return []
    warned = f", and would have been for {tally['warned']}" if tally["warned"] else ""
    checked = f"In the last {KEPT_DAYS} days it checked the work for {counted(tally['prompts'], 'prompt')}."
    endings = [f"  {tally[ending]} {words}" for ending, words in _ENDINGS.items() if tally[ending]]
    return [f"{checked} The agent was sent back for {tally['refused']}{warned}{':' if endings else '.'}", *endings]
