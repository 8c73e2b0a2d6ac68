"""ATIF, the Agent Trajectory Interchange Format. What it has no field for goes into `extra`."""

from typing import Any

from donegate.trajectory.model import Call, Step, Trajectory, Usage


def write(trajectory: Trajectory) -> dict[str, Any]:
    return {
        "schema_version": "ATIF-v1.8",
        "agent": {"name": trajectory.agent, "version": trajectory.version, "model_name": trajectory.model},
        "steps": [_write_step(number, step) for number, step in enumerate(trajectory.steps, 1)],
        "final_metrics": {f"total_{key}": value for key, value in _metrics(trajectory.usage).items()},
    }


def _write_step(number: int, step: Step) -> dict[str, Any]:
    written: dict[str, Any] = {"step_id": number, "source": step.source, "message": step.message}
    if calls := {f"call-{number}-{index}": call for index, call in enumerate(step.calls, 1)}:
        written["tool_calls"] = [
            {
                "tool_call_id": key,
                "function_name": call.tool,
                "arguments": call.arguments,
                "extra": {"kind": call.kind, "paths": call.paths, "command": call.command},
            }
            for key, call in calls.items()
        ]
        written["observation"] = {
            "results": [
                {"source_call_id": key, "content": call.output, "extra": {"exit_code": call.exit_code}}
                for key, call in calls.items()
            ]
        }
    if step.usage != Usage():
        written["metrics"] = _metrics(step.usage)
    return written


def _metrics(usage: Usage) -> dict[str, Any]:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cached_tokens,
        "cost_usd": usage.cost_usd,
    }


def read(document: dict[str, Any]) -> Trajectory:
    steps = []
    for step in document["steps"]:
        results = step.get("observation", {}).get("results", [])
        calls = [
            Call(
                call["function_name"],
                arguments=call["arguments"],
                output=result["content"],
                **call["extra"],
                **result["extra"],
            )
            for call, result in zip(step.get("tool_calls", []), results, strict=True)
        ]
        steps.append(Step(step["source"], step["message"], calls))
    return Trajectory(document["agent"]["name"], steps=steps)
