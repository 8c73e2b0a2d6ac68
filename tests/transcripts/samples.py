"""One story in every format: a prompt, some commands given as (command, output, exit code), and "Done."."""

import json


def claude_reply(name, *blocks, **more):
    usage = {"input_tokens": 70, "cache_creation_input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 5}
    return {"type": "assistant", "message": {"id": name, "content": list(blocks), "usage": usage}, **more}


def claude_use(key, tool, **arguments):
    return {"type": "tool_use", "id": key, "name": tool, "input": arguments}


def claude_result(key, content, is_error=False, **more):
    block = {"type": "tool_result", "tool_use_id": key, "content": content, "is_error": is_error}
    return {"type": "user", "message": {"content": [block]}, **more}


def claude(commands):
    yield {"type": "user", "message": {"content": "Fix it."}}
    for n, (command, output, code) in enumerate(commands):
        yield claude_reply(f"m{n}", claude_use(f"c{n}", "Bash", command=command))
        yield claude_result(f"c{n}", f"Exit code {code}\n{output}" if code else output, bool(code))
    yield claude_reply("last", {"type": "text", "text": "Done."})


def codex_stream(commands):
    yield {"type": "thread.started", "thread_id": "t"}
    yield {"type": "turn.started"}
    for n, (command, output, code) in enumerate(commands):
        item = {"id": f"item_{n}", "type": "command_execution", "command": f"/bin/zsh -lc '{command}'"}
        yield {"type": "item.started", "item": item}
        yield {"type": "item.completed", "item": {**item, "aggregated_output": output, "exit_code": code}}
    yield {"type": "item.completed", "item": {"id": "last", "type": "agent_message", "text": "Done."}}


def codex_raw(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, **payload}}


def codex_session(commands):
    yield {"type": "event_msg", "payload": {"type": "user_message", "message": "Fix it."}}
    for n, (command, output, code) in enumerate(commands):
        arguments = json.dumps({"command": ["bash", "-lc", command]})
        yield codex_raw("function_call", name="shell", call_id=f"c{n}", arguments=arguments)
        yield codex_raw("function_call_output", call_id=f"c{n}", output=f"Exit code: {code}\nOutput:\n{output}")
    yield codex_raw("message", role="assistant", content=[{"text": "Done."}])


def gemini_stream(commands):
    yield {"type": "init", "session_id": "s"}
    yield {"type": "message", "role": "user", "content": "Fix it."}
    for n, (command, output, _) in enumerate(commands):
        parameters = {"command": command}
        yield {"type": "tool_use", "tool_name": "run_shell_command", "tool_id": f"c{n}", "parameters": parameters}
        yield {"type": "tool_result", "tool_id": f"c{n}", "status": "success", "output": output}
    yield from ({"type": "message", "role": "assistant", "content": delta} for delta in ("Do", "ne."))


def gemini_command(name, command, said):
    call = {"id": "c", "name": "run_shell_command", "args": {"command": command}, "status": "success"}
    call["result"] = [{"functionResponse": {"response": {"output": said}}}]
    return {"id": name, "type": "gemini", "content": "", "toolCalls": [call]}


def gemini_session(commands):
    yield {"sessionId": "s", "projectHash": "p"}
    yield {"id": "u", "type": "user", "content": "Fix it."}
    for n, (command, output, code) in enumerate(commands):
        stated = f"\nExit Code: {code}" if code else ""
        yield gemini_command(f"m{n}", command, f"Output: {output}{stated}\nProcess Group PGID: 7")
    yield {"id": "last", "type": "gemini", "content": "Done."}


def _opencode_replies(commands):
    for command, output, code in commands:
        state = {"status": "completed", "input": {"command": command}, "output": output, "metadata": {"exit": code}}
        yield "tool_use", {"type": "tool", "tool": "bash", "state": state}
    yield "text", {"type": "text", "text": "Done."}


def opencode_stream(commands):
    for kind, part in _opencode_replies(commands):
        yield {"type": "step_start", "sessionID": "s", "part": {"type": "step-start"}}
        yield {"type": kind, "sessionID": "s", "part": part}


def opencode_export(commands):
    asked = {"info": {"role": "user"}, "parts": [{"type": "text", "text": "Fix it."}]}
    replies = [{"info": {"role": "assistant"}, "parts": [part]} for _, part in _opencode_replies(commands)]
    return {"info": {"id": "s", "projectID": "p"}, "messages": [asked, *replies]}


def mini(commands):
    messages = [{"role": "user", "content": "Fix it."}]
    for command, output, code in commands:
        messages.append({"role": "assistant", "extra": {"actions": [{"command": command, "tool_call_id": "c"}]}})
        messages.append({"role": "tool", "tool_call_id": "c", "extra": {"raw_output": output, "returncode": code}})
    submit = {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}
    messages.append({"role": "assistant", "content": "Done.", "extra": {"actions": [submit]}})
    return {"info": {"mini_version": "2"}, "messages": messages}


def old_mini(commands):
    messages = [{"role": "user", "content": "Fix it."}]
    for command, output, code in commands:
        messages.append({"role": "assistant", "content": f"```bash\n{command}\n```"})
        messages.append({"role": "user", "content": f"<returncode>{code}</returncode>\n<output>\n{output}</output>"})
    messages.append({"role": "assistant", "content": "Done.\n```bash\necho MINI_SWE_AGENT_FINAL_OUTPUT\n```"})
    return [*messages, {"role": "user", "content": ""}]


def atif(commands):
    steps = [{"source": "user", "message": "Fix it."}]
    for command, output, code in commands:
        call = {"tool_call_id": "c", "function_name": "Bash", "arguments": {"command": command}}
        result = {"source_call_id": "c", "content": output, "extra": {"exit_code": code}}
        steps.append({"source": "agent", "message": "", "tool_calls": [call], "observation": {"results": [result]}})
    steps.append({"source": "agent", "message": [{"type": "text", "text": "Done."}]})
    return {"schema_version": "ATIF-v1.7", "steps": [{"step_id": n, **step} for n, step in enumerate(steps, 1)]}


def swe_agent(commands):
    turns = [{"action": command, "observation": output} for command, output, _ in commands]
    turns.append({"action": "submit", "observation": "", "thought": "Done."})
    return {"trajectory": turns, "history": [{"role": "user", "content": "Fix it."}]}


def openhands(commands):
    events = [{"id": 0, "source": "user", "action": "message", "args": {"content": "Fix it."}}]
    for n, (command, output, code) in enumerate(commands, 1):
        events.append({"id": n, "source": "agent", "action": "run", "args": {"command": command}})
        events.append({"cause": n, "observation": "run", "content": output, "extras": {"exit_code": code}})
    return [*events, {"id": -1, "source": "agent", "action": "finish", "args": {"final_thought": "Done."}}]


LINES = [claude, codex_stream, codex_session, gemini_stream, gemini_session, opencode_stream]
DOCUMENTS = [opencode_export, mini, old_mini, atif, swe_agent, openhands]


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def write(path, sample, commands):
    return write_lines(path, sample(commands) if sample in LINES else [sample(commands)])
