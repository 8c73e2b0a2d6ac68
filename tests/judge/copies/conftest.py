import os
import subprocess
from contextlib import contextmanager

import pytest

from donegate.judge.copies import copy_of
from donegate.work.changes import File
from tests.support import program


class User:
    """Someone with a checkout. All that is theirs lies in `home`, which no copy may change."""

    def __init__(self, base):
        program("git")
        self.home, self.copies = base / "home", base / "kept copies"
        self.top = self.home / "shop"
        self.top.mkdir(parents=True)
        own = ("GIT_", "PYTHON", "PYTEST_", "VIRTUAL_ENV", "CONDA_", "UV_", "POETRY_", "CARGO_TARGET", "NODE_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        (settings := base / "gitconfig").write_text(
            "[user]\nname = A\nemail = a@example.com\n[protocol]\nallow = always"
        )
        self.env |= {"GIT_CONFIG_GLOBAL": str(settings), "UV_CACHE_DIR": str(base / "uv"), "UV_OFFLINE": "1"}
        self.env |= {"npm_config_cache": str(base / "npm"), "npm_config_offline": "true", "PIP_NO_INDEX": "1"}
        self.run("git init -q -b main")

    def write(self, files):
        for name, content in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_text(content)

    def commit(self, files):
        self.write(files)
        self.run("git add -A && git commit -qm work")

    def run(self, command, copy=None):
        top, env = (copy.top, copy.env) if copy else (self.top, self.env)
        done = subprocess.run(["bash", "-ec", command], cwd=top, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def go_to_worktree(self, path="../branch"):
        """Gives the main checkout."""
        self.run(f"git worktree add -q {path}")
        main, self.top = self.top, (self.top / path).resolve()
        return main

    @contextmanager
    def copy(self, files=(), lender=None):
        laid = {path: File(file.encode()) if isinstance(file, str) else file for path, file in dict(files).items()}
        before = self._belongings()
        with copy_of(self.top, self.copies, laid, self.env, lender) as copy:
            yield copy
        assert self._belongings() == before

    def in_copy(self, command, files=(), lender=None):
        with self.copy(files, lender) as copy:
            return self.run(command, copy)

    def _belongings(self):
        def is_touched_by_reading(path):
            return "objects" in path.parts or path.stem == "sharedindex"

        def state(path):
            if path.is_symlink():
                return os.readlink(path)
            modified = None if is_touched_by_reading(path) else path.stat().st_mtime_ns
            return path.is_file() and (path.read_bytes(), path.stat().st_mode, modified)

        return {path: state(path) for path in self.home.rglob("*")}


@pytest.fixture
def user(tmp_path):
    return User(tmp_path.resolve())
