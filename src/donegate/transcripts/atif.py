"""ATIF, the Agent Trajectory Interchange Format. What it has no field for goes into `extra`."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from donegate.text import shorten
from donegate.trajectory.model import Action, Call, CheckKind, Kind, Step, Trajectory, Usage
from donegate.transcripts import records
from donegate.transcripts.node import Node
from donegate.transcripts.reader import OUTPUT_LIMIT, OnCall, Reader
from donegate.transcripts.tools import describe

_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
_CHECKS: dict[str, CheckKind] = {check: check for check in get_args(CheckKind)}
_CLOSING_TOOLS = ("finish", "mark_task_complete")


def write(trajectory: Trajectory) -> dict[str, Any]:
    prompt = trajectory.system_prompt
    steps = [{"step_id": 1, "source": "system", "message": prompt}] if prompt else []
    steps += [_write_step(number, step) for number, step in enumerate(trajectory.steps, len(steps) + 1)]
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": trajectory.session_id,
        "agent": {"name": trajectory.agent, "version": trajectory.version, "model_name": trajectory.model},
        "extra": {"workdir": trajectory.workdir, "error": trajectory.error, "records_calls": trajectory.records_calls},
        "steps": steps or [{"step_id": 1, "source": "system", "message": "Nothing was recorded."}],  # One is required.
        "final_metrics": {f"total_{key}": value for key, value in _metrics(trajectory.usage).items()},
    }


def _write_step(number: int, step: Step) -> dict[str, Any]:
    message = _content(step.message, step.screenshot)
    written: dict[str, Any] = {"step_id": number, "source": step.source, "message": message}
    if calls := {f"call-{number}-{index}": call for index, call in enumerate(step.calls, 1)}:
        written["tool_calls"] = [_write_call(key, call) for key, call in calls.items()]
        written["observation"] = {"results": [_write_result(key, call) for key, call in calls.items()]}
    if step.usage != Usage():
        written["metrics"] = _metrics(step.usage)
    return written


def _write_call(key: str, call: Call) -> dict[str, Any]:
    names = "kind", "paths", "command", "cwd", "started", "checks", "passed", "subagent"
    extra = {name: getattr(call, name) for name in names}
    extra["actions"] = [asdict(action) for action in call.actions]
    return {"tool_call_id": key, "function_name": call.tool, "arguments": call.arguments, "extra": extra}


def _write_result(key: str, call: Call) -> dict[str, Any]:
    extra = {"exit_code": call.exit_code, "failed": call.failed}
    return {"source_call_id": key, "content": _content(call.output, call.screenshot), "extra": extra}


def _content(text: str, screenshot: str | None) -> str | list[dict[str, Any]]:
    if screenshot is None:
        return text
    image = {"type": "image", "source": {"media_type": "image/png", "path": screenshot}}
    return [{"type": "text", "text": text}, image] if text else [image]


def _metrics(usage: Usage) -> dict[str, Any]:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cached_tokens,
        "cost_usd": usage.cost_usd,
    }


def read(document: dict[str, Any]) -> Trajectory:
    return Atif().read(records.members(document))


class Atif(Reader):
    def __init__(self, path: Path | None = None, on_call: OnCall | None = None) -> None:
        super().__init__(path, on_call)
        self.total = Usage()
        self.error: str | None = None
        self.delegated: dict[str, tuple[Step, Call | None]] = {}
        """Where each embedded sub-agent was started. Its trajectory comes later in the file, or came earlier."""
        self.embedded: dict[str, Trajectory] = {}

    @staticmethod
    def recognises(record: Node) -> bool:
        step = record["steps"]
        return record["schema_version"].string.startswith("ATIF-v1") or ("step_id" in step and "source" in step)

    def take(self, record: Node) -> None:
        found = self.trajectory
        if step := record["steps"]:
            self._step(step)
        elif agent := record["agent"]:
            found.agent, found.version = agent["name"].string or "unknown", agent["version"].string or "unknown"
            found.model = agent["model_name"].string or found.model
        elif extra := record["extra"]:
            found.workdir, self.error = extra["workdir"].string or None, extra["error"].string or None
            found.records_calls = extra["records_calls"].value is not False
        elif "session_id" in record:
            found.session_id = record["session_id"].string or None
        elif totals := record["final_metrics"]:
            self.total = _usage(totals, "total_")
        elif child := record["subagent_trajectories"]:
            self.embedded[child["trajectory_id"].string] = self.child(self.path).read(records.members(child.table))

    def close(self) -> None:
        for name, (step, call) in self.delegated.items():
            self.adopt(self.embedded.pop(name, None), step, call)
        for child in self.embedded.values():  # No call names these, yet they may have edited.
            self.adopt(child, self.latest or self.step(), None)
        self.reach(self.total)
        self.trajectory.error = self.error

    def _step(self, record: Node) -> None:
        if record["is_copied_context"]:
            return
        message = record["message"]
        if record["source"].string == "user":
            self.trajectory.steps.append(Step("user", message.text, screenshot=_screenshot(message)))
        elif record["source"].string == "agent":
            step = self.step(new=True)
            step.message, step.screenshot = message.text, _screenshot(message)
            self.trajectory.model = self.trajectory.model or record["model_name"].string or None
            self.spend(_usage(record["metrics"]))
            self._calls(record)

    def _calls(self, record: Node) -> None:
        step, entries, closing = self.step(), list(record["tool_calls"]), None
        # A result that names no call is what the screen showed after the last one.
        results = {result["source_call_id"].string: result for result in record["observation"]["results"]}
        for entry in entries:
            result = results.get(entry["tool_call_id"].string) or (results.get("") if entry is entries[-1] else None)
            if entry["function_name"].string in _CLOSING_TOOLS and "actions" not in entry["extra"]:
                closing = entry["arguments"]["message"].string
            elif entry["function_name"].string or "actions" in entry["extra"]:
                step.calls.append(call := _call(entry, result or Node(), record["timestamp"].time))
                self.report(call)
                self._follow(result or Node(), step, call)
        if closing is not None:
            self.conclude(closing)

    def _follow(self, result: Node, step: Step, call: Call) -> None:
        for reference in result["subagent_trajectory_ref"]:
            if name := reference["trajectory_id"].string:
                self.delegated[name] = step, call
            if self.path and re.fullmatch(r"[\w.-]+\.json", file := reference["trajectory_path"].string):
                self.adopt(self.subagent(self.path.with_name(file), records.document), step, call)


def _call(entry: Node, result: Node, time: float | None) -> Call:
    call, extra = describe(entry["function_name"].string, entry["arguments"].decoded, time), entry["extra"]
    call.output, call.screenshot = result["content"].text, _screenshot(result["content"])
    call.exit_code, call.failed = result["extra"]["exit_code"].integer, result["extra"]["failed"].value is True
    call.kind = _KINDS.get(extra["kind"].string, call.kind)
    if "paths" in extra:
        call.paths = extra["paths"].strings
    if "command" in extra:
        call.command = None if extra["command"].value is None else extra["command"].string
    if "actions" in extra:  # We wrote this, so it is read back as it is.
        call.cwd, call.started = extra["cwd"].string or None, extra["started"].number
        call.subagent = extra["subagent"].value is True
        call.actions = [_action(action) for action in extra["actions"]]
    else:
        _read_as_harbor_writes(call, result)
        call.output = shorten(call.output, OUTPUT_LIMIT)
    return call


def _read_as_harbor_writes(call: Call, result: Node) -> None:
    """ATIF has no place for how a call ended, so Harbor keeps that in each agent's own way."""
    if call.kind != "shell":  # Claude Code's, and OpenCode's
        call.failed |= bool(result["extra"]["tool_result_is_error"] or result["extra"]["error"])
    elif "returncode" in (ran := Node(call.output).decoded) and "output" in ran:  # mini-swe-agent's
        call.output, call.exit_code = ran["output"].string, None if ran["exception_info"] else ran["returncode"].integer


def _screenshot(content: Node) -> str | None:
    """The last PNG. An image of another kind would be written back under the wrong type."""
    paths = [part["source"]["path"].string for part in content if part["source"]["media_type"].string == "image/png"]
    return paths[-1] if paths else None


def _action(action: Node) -> Action:
    return Action(
        _KINDS.get(action["kind"].string, "other"),
        action["paths"].strings,
        action["words"].strings,
        [_CHECKS[check] for check in action["checks"].strings if check in _CHECKS],
        action["passed"].boolean,
        bool(action["opaque"]),
        bool(action["outside"]),
        bool(action["of_documents"]),
        action["aside"].boolean,
    )


def _usage(metrics: Node, prefix: str = "") -> Usage:
    sent, received, cached = (metrics[f"{prefix}{kind}_tokens"].count for kind in ("prompt", "completion", "cached"))
    return Usage(sent, received, cached, metrics[f"{prefix}cost_usd"].number)
