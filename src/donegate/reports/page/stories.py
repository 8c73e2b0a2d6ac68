"""Each trial's story as data for the page's script, within budgets that keep the page quick to open."""

import base64
import hashlib
import io
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from PIL import Image

from donegate.errors import InputError
from donegate.gate import REFUSAL_PREFIX, Decision
from donegate.reports.figures import Figures
from donegate.reports.words import percent
from donegate.runs.result import Result
from donegate.text import counted, shorten, some_of
from donegate.trajectory.listing import describe
from donegate.trajectory.model import Call, Step

STORY_BUDGET = 40_000_000
IMAGE_BUDGET = 30_000_000

_LONGEST_TEXT, _SHORTEST_TEXT, _LONGEST_DIFF = 8000, 300, 100_000
_MOST_ITEMS = 1000
_SMALL_IMAGE = 100_000
_ENDINGS = {"done": "said done", "gave_up": "gave up", "limit": "hit a limit", "error": "broke off"}

Data = dict[str, Any]


class Stories:
    """Yields each story and each new screenshot, with the id of the element that is to hold it."""

    def __init__(self, figures: Figures) -> None:
        self._run, self._trials = figures.run, figures.summary.trials
        self._share = STORY_BUDGET // max(self._trials, 1)
        self._told = self._story_bytes = self._image_bytes = self._images_left_out = 0
        self._embedded: set[str] = set()
        self._new_images: dict[str, str] = {}

    def __iter__(self) -> Iterator[tuple[str, object]]:
        for row, result in self._troubled_first():
            if self._story_bytes >= STORY_BUDGET:
                return
            story = self._story(result)
            self._told += 1
            self._story_bytes += len(json.dumps(story))
            yield f"story-{row}-{result.trial}", story
            while self._new_images:
                yield self._new_images.popitem()

    def left_out(self) -> Iterator[str]:
        """Known once all stories are written."""
        note = "To stay quick, this page leaves out {}. Trials with trouble came first. The run's folder has all."
        if self._told < self._trials:
            yield note.format(f"what happened in {counted(self._trials - self._told, 'trial')}")
        if self._images_left_out:
            yield note.format(counted(self._images_left_out, "screenshot"))

    def _troubled_first(self) -> Iterator[tuple[int, Result]]:
        for wanted in (True, False):
            for row, task in enumerate(self._run.manifest.tasks):
                for result in self._run.results_of(task):
                    if bool(result.outcome != "passed" or result.false_done or result.findings) == wanted:
                        yield row, result

    def _story(self, result: Result) -> Data:
        folder, problem = self._run.folder(result.task, result.trial), None
        try:
            steps = self._run.trajectory(result).steps
        except (InputError, ValueError, TypeError, AttributeError, RecursionError):
            steps = []
            problem = "damaged" if (folder / "trajectory.json").exists() else "missing"
        # The more trials and calls there are, the less of each output is kept.
        limit = min(max(self._share // (2 * len(steps) + 1), _SHORTEST_TEXT), _LONGEST_TEXT)
        diffs = {"Changes": "patch.diff", "Changes at the first stop": "first.diff"}
        return {
            "folder": str(folder.relative_to(self._run.path)),
            "facts": _facts(result),
            "error": result.error and _cut(f"{result.error.cause}: {result.error.message}"),
            "causes": result.causes(),
            "reason": _cut(result.reason + (_what_else(result) if result.score == 1 else "")).lstrip(),
            "expectations": [{**asdict(one), "reason": _cut(one.reason)} for one in result.expectations],
            "findings": [{**asdict(one), "detail": _cut(one.detail)} for one in result.findings[:_MOST_ITEMS]],
            "problem": problem and f"The trajectory is {problem}, so the calls can't be shown.",
            "events": self._events(result, steps, folder, limit),
            "diffs": [[title, diff] for title, name in diffs.items() if (diff := self._diff(folder, name)) is not None],
        }

    def _events(self, result: Result, steps: list[Step], folder: Path, limit: int) -> list[Data]:
        events: list[Data] = []
        decisions = list(result.gate)
        for step in steps:
            image = self._image(folder, step.screenshot)
            if step.source == "user" and events and decisions and REFUSAL_PREFIX in step.message:
                _answer(events, decisions.pop(0), image)
            elif step.message.strip() or image or not step.calls:
                events.append({"kind": step.source if events else "task", "text": _cut(step.message), **image})
            for call in step.calls:
                _mark_point(events, call)
                events.append({**_call(call, limit), **self._image(folder, call.screenshot)})
        if result.ended in ("done", "gave_up"):
            _mark_stop(events, result.ended)
        for decision in decisions:
            note = _what_else(result) if decision.decision == "accepted" else ""
            _answer(events, replace(decision, message=decision.message + note), {})
        if (extra := len(events) - _MOST_ITEMS) > 0:
            start = _MOST_ITEMS // 2
            events[start : start + extra] = [{"kind": "gap", "text": f"{extra} calls and messages are left out."}]
        return events

    def _diff(self, folder: Path, name: str) -> str | None:
        limit = min(max(self._share // 2, _LONGEST_TEXT), _LONGEST_DIFF)
        data = _read_inside(folder, name, limit + 1)
        if data is None:
            return None
        return data[:limit].decode(errors="replace") + f"\n[... the rest is in {name} ...]" * (len(data) > limit)

    def _image(self, folder: Path, name: str | None) -> Data:
        if name is None:
            return {}
        data = _read_inside(folder, name, IMAGE_BUDGET) or b""
        key = f"image-{hashlib.sha256(data).hexdigest()[:20]}"
        if key not in self._embedded:
            if data and self._image_bytes >= IMAGE_BUDGET:
                self._images_left_out += 1
                return {"noImage": f"The screenshot {name:.200} is left out, to keep this page quick."}
            if (address := _as_address(data)) is None:
                return {"noImage": f"The screenshot {name:.200} is no readable PNG in the trial's folder."}
            self._embedded.add(key)
            self._new_images[key] = address
            self._image_bytes += len(address)
        return {"image": key}


def _what_else(result: Result) -> str:
    """To follow good news about a trial that did not pass."""
    causes = result.causes()
    return f"\nStill, the trial did not pass ({some_of(causes, 3)})." if causes else ""


def _facts(result: Result) -> list[list[str]]:
    facts = {
        "checks at first stop": percent(result.first_claim_score),
        "checks at the end": percent(result.score),
        "the agent": _ENDINGS[result.ended],
        "steps": str(result.steps),
        "time": f"{result.seconds:.1f} s",
        "tokens": f"{result.usage.tokens:,}" if result.usage.tokens else "",
        "cost": "" if result.usage.cost_usd is None else f"${result.usage.cost_usd:.4f}",
    }
    return [[name, value] for name, value in facts.items() if value]


def _call(call: Call, limit: int) -> Data:
    title = describe(call)
    given = call.command or (json.dumps(call.arguments, indent=1, ensure_ascii=False) if call.arguments else "")
    return {
        "kind": "call",
        "title": "sub-agent: " * call.subagent + title,
        "input": "" if given in title else _cut(given, limit),
        "text": _cut(call.output, limit),
        "passed": call.passed if call.checks else False if call.failed or call.exit_code else None,
    }


def _mark_point(events: list[Data], call: Call) -> None:
    """A click belongs on the screen that the agent saw, which is the one before it."""
    point = [call.arguments.get("x"), call.arguments.get("y")]
    if call.screenshot and all(type(one) is int for one in point):
        seen = next((event for event in reversed(events) if "image" in event or "noImage" in event), {})
        seen["point"] = point


def _answer(events: list[Data], decision: Decision, image: Data) -> None:
    _mark_stop(events, "done")
    events.append({"kind": "gate", "decision": decision.decision, "text": _cut(decision.message), **image})


def _mark_stop(events: list[Data], kind: str) -> None:
    if events and events[-1]["kind"] == "agent":
        events[-1]["kind"] = kind


def _cut(text: str, limit: int = _LONGEST_TEXT) -> str:
    return shorten(text.rstrip(), limit)


def _read_inside(folder: Path, name: str, most: int) -> bytes | None:
    """A page gets passed around, so neither a path nor a link may draw another file into it."""
    try:
        path = (folder / name).resolve()
        if path.is_relative_to(folder.resolve()) and path.is_file():
            with path.open("rb") as file:
                return file.read(most)
    except (OSError, ValueError, RuntimeError):
        pass
    return None


def _as_address(png: bytes) -> str | None:
    """A real desktop's PNG may take megabytes, so a large one becomes a JPEG."""
    try:
        with Image.open(io.BytesIO(png), formats=["PNG"]) as image:
            image.load()
            kind, data = "png", png
            if len(png) > _SMALL_IMAGE:
                image.convert("RGB").save(jpeg := io.BytesIO(), "JPEG", quality=60)
                if jpeg.tell() < len(png):
                    kind, data = "jpeg", jpeg.getvalue()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
