"""Start a real agent program in a project, as its user would, and not through donegate. Call it through `isolated`."""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.anthropic_server import ClaudeCodeServer
from tests.support.chat_servers import CopilotServer, OpenCodeServer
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


def converse(agent, project, prompt, script, resuming=""):
    """`resuming` holds the arguments that make it go on with an earlier session."""
    server, prepare = _PROGRAMS[agent]
    with server(script) as model:
        command, env = prepare(model.url, project)
        command = f"{command.removesuffix(' -')} {resuming}" if resuming else command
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
    shutil.rmtree(Path.home() / ".cache/copilot", ignore_errors=True)  # it unpacks over 200 MB into each new home
    assert done.returncode == 0, done.stdout + done.stderr
    return Session([json.dumps(request) for request in model.requests], done.stdout + done.stderr)


def at_a_terminal(agent, project, script, user):
    with Terminal(agent, project, script) as terminal:
        return user(terminal), [json.dumps(request) for request in terminal.model.requests]


class Terminal:
    """An agent in its interactive mode, in a tmux server of its own."""

    def __init__(self, agent, project, script):
        server, self._prepare = _PROGRAMS[agent]
        self.model, self.project, self._command = server(script), project, _INTERACTIVE[agent]

    def __enter__(self):
        self.model.__enter__()
        env = os.environ | self._prepare(self.model.url, self.project)[1]
        # Tall, so that nothing scrolls away. Wide, so that no line is broken.
        self._tmux("new-session", "-d", "-x", "250", "-y", "300", "-c", self.project, *self._command.split(), env=env)
        return self

    def __exit__(self, *error):
        program = psutil.Process(int(self._tmux("display-message", "-p", "#{pane_pid}")))
        processes = [program, *program.children(recursive=True)]
        self._tmux("kill-server")
        for process in psutil.wait_procs(processes, timeout=1)[1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.model.__exit__(*error)

    def press(self, key):
        self._tmux("send-keys", key)

    def write(self, prompt):
        self._tmux("send-keys", "-l", prompt)
        self.wait_for(re.escape(prompt))
        time.sleep(0.3)  # an Enter that comes with the text is taken for part of a paste
        self.press("Enter")

    def wait_for(self, pattern, seconds=90):
        """The screen, as soon as it shows this."""
        deadline = time.monotonic() + seconds
        while not re.search(pattern, screen := self._tmux("capture-pane", "-p", "-J", "-S", "-")):
            assert time.monotonic() < deadline, f"the screen never showed {pattern}:\n{screen.rstrip()}"
            time.sleep(0.1)
        return screen

    def _tmux(self, *arguments, env=None):
        # A relative name for the socket, since the whole path may be too long for one.
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *arguments]
        return subprocess.run(command, cwd=Path.home(), env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


def _claude_code(url, _):
    """Headless, it asks for no trust. At a terminal it does, but the other questions of a first start are answered."""
    answered = {"hasCompletedOnboarding": True, "theme": "dark", "customApiKeyResponses": {"approved": [_KEY]}}
    _write_at_home(".claude.json", json.dumps(answered))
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


def _copilot_cli(url, _):
    """With a model of the user's own it needs no account. COPILOT_ALLOW_ALL also trusts the folder."""
    env = {"COPILOT_PROVIDER_BASE_URL": url, "COPILOT_PROVIDER_API_KEY": _KEY, "COPILOT_MODEL": "scripted"}
    return "copilot", env | {"COPILOT_OFFLINE": "true", "COPILOT_ALLOW_ALL": "true"}


def _opencode(url, _):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url, "apiKey": _KEY}, "models": {"m": {}}}
    settings = {"autoupdate": False, "permission": "allow", "model": "scripted/m", "provider": {"scripted": provider}}
    _write_at_home(".config/opencode/opencode.json", json.dumps(settings))
    off = {f"OPENCODE_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")}
    return "opencode run", off | {"npm_config_offline": "true"}


def _write_at_home(name, text):
    (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


_PROGRAMS = {
    "claude-code": (ClaudeCodeServer, _claude_code),
    "codex": (ResponsesServer, _codex),
    "gemini-cli": (GeminiServer, _gemini_cli),
    "copilot-cli": (CopilotServer, _copilot_cli),
    "opencode": (OpenCodeServer, _opencode),
}
_INTERACTIVE = {
    "claude-code": "claude --model=claude-sonnet-4-5 --permission-mode=acceptEdits --allowedTools=Bash",
    "opencode": "opencode",
}


def shell(project, command):
    return subprocess.run(command, shell=True, cwd=project, stdout=subprocess.PIPE, text=True, check=True).stdout
