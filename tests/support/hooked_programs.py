"""Start a real agent program in a project, as its user would, and not through donegate. Call it through `isolated`."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.anthropic_server import AnthropicServer
from tests.support.gemini_server import GeminiServer
from tests.support.responses_server import ResponsesServer

_KEY = "dummy-key-for-tests"
_CODEX_SETTINGS = """\
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
model_providers.scripted = {{ name = "scripted", base_url = "{url}", env_key = "SCRIPTED_KEY" }}
projects."{project}".trust_level = "trusted"
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}


@dataclass
class Session:
    requests: list[str]
    """What the model was sent, each as JSON."""
    shown: str
    """The program's stream and its standard error."""


def converse(agent, project, prompt, script):
    server, prepare = _PROGRAMS[agent]
    with server(script) as model:
        command, env = prepare(model.url, project)
        env["PWD"] = str(project)  # as a shell would
        done = subprocess.run(
            command.split(),
            input=prompt,
            cwd=project,
            env=os.environ | env,
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return Session([json.dumps(request) for request in model.requests], done.stdout + done.stderr)


def _claude_code(url, _):
    """Headless, it asks for no trust."""
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": _KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    modes = "--permission-mode=acceptEdits --allowedTools=Bash"
    return f"claude --print --output-format=stream-json --verbose --model=claude-sonnet-4-5 {modes}", env


def _codex(url, project):
    """The project is trusted in the user's settings, and its hooks with the flag for automation."""
    _write_at_home(".codex/config.toml", _CODEX_SETTINGS.format(url=url, project=project))
    flags = "--dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust"
    return f"codex exec --json {flags} -", {"SCRIPTED_KEY": _KEY}


def _gemini_cli(url, _):
    _write_at_home(".gemini/settings.json", json.dumps(_GEMINI_SETTINGS))
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": _KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return "gemini --approval-mode=yolo --output-format=stream-json --model=gemini-2.5-pro", env


def _write_at_home(name, text):
    (path := Path.home() / name).parent.mkdir(exist_ok=True)
    path.write_text(text)


_PROGRAMS = {
    "claude-code": (AnthropicServer, _claude_code),
    "codex": (ResponsesServer, _codex),
    "gemini-cli": (GeminiServer, _gemini_cli),
}


def shell(project, command):
    return subprocess.run(command, shell=True, cwd=project, stdout=subprocess.PIPE, text=True, check=True).stdout
