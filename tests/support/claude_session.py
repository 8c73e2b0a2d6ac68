"""Writes a stored session of Claude Code, record by record."""

import json


class Session:
    def __init__(self, name="s", prompt="Fix the bug.", **with_each_record):
        self.name, self.records, self.last, self.common = name, [], None, with_each_record
        self.clock = 0
        self.user(prompt)

    def add(self, kind, **fields):
        self.clock += 1
        record = {"type": kind, "uuid": f"{self.name}-{len(self.records)}", "parentUuid": self.last}
        record |= {"sessionId": self.name, "cwd": "/work", "timestamp": 1000 * self.clock, **self.common, **fields}
        self.records.append(record)
        self.last = record["uuid"]
        return self

    def user(self, content, **fields):
        return self.add("user", message={"content": content}, **fields)

    def say(self, text, **fields):
        return self._agent({"type": "text", "text": text}, **fields)

    def use(self, tool, arguments, output="", is_error=False, **details):
        key = f"call-{self.name}-{len(self.records)}"
        self._agent({"type": "tool_use", "id": key, "name": tool, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": key, "content": output, "is_error": is_error}
        return self.user([result], toolUseResult=details)

    def edit(self, path="a.py"):
        return self.use("Edit", {"file_path": f"/work/{path}"})

    def run(self, command, output="", code=0, **details):
        return self.use(
            "Bash", {"command": command}, f"Exit code {code}\n{output}" if code else output, bool(code), **details
        )

    def back_to(self, uuid):
        self.last = uuid
        return self

    def fork(self, name):
        fork = Session(name)
        fork.records, fork.last = [record | {"sessionId": name} for record in self.records], self.last
        return fork

    def save(self, folder, name=None):
        (file := folder / f"{name or self.name}.jsonl").parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return file

    def _agent(self, block, **fields):
        usage = {"input_tokens": 100, "output_tokens": 10}
        message = {"id": f"reply-{self.name}-{len(self.records)}", "content": [block], "usage": usage}
        return self.add("assistant", message=message, **fields)
