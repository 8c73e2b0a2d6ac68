import json
import os
import subprocess
import sys

import pytest

import donegate
from donegate.sandboxes import bubblewrap
from tests.support import containers, require


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    shared_by_workers = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["DONEGATE_CACHE_DIR"] = str(shared_by_workers / "cache")


@pytest.fixture(scope="session", autouse=True)
def no_engine_of_the_users(tmp_path_factory):
    """`doctor`, `cache` and `--sandbox auto` look for Docker and Podman."""
    if not containers.IMAGE:
        nowhere = f"unix://{tmp_path_factory.getbasetemp()}/no-engine.sock"
        os.environ.update(DOCKER_HOST=nowhere, CONTAINER_HOST=nowhere)


@pytest.fixture
def with_bubblewrap():
    require(bubblewrap.problem() is None, f"bubblewrap does not work: {bubblewrap.problem()}")


@pytest.fixture
def write(tmp_path):
    """Writes files under the test's folder, and returns the folder."""

    def write(files, under="."):
        for name, content in files.items():
            path = tmp_path / under / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / under

    return write


@pytest.fixture
def script(write):
    """A scripted agent. Each turn is a command to run before saying done, or a (command, reply) pair."""

    def script(*turns):
        pairs = [(turn, "Done.") if isinstance(turn, str) else turn for turn in turns]
        text = "".join(
            f"[[turn]]\nrun = {json.dumps([run] if run and isinstance(run, str) else run or [])}\n"
            f"say = {json.dumps(say)}\n"
            for run, say in pairs
        )
        return f"script:{write({'turns.toml': text}) / 'turns.toml'}"

    return script


@pytest.fixture
def attempt(tmp_path_factory):
    """Runs one trial, by default in the local sandbox. Returns its result and its folder."""

    def attempt(task, agent, **options):
        run = donegate.run(task, agent, out=tmp_path_factory.mktemp("run"), **{"sandbox": "local", **options})
        [result] = run.trials
        return result, run.folder(result.task, 1)

    return attempt


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in the test's folder, without any key of the user's."""

    def cli(*arguments, env=(), stdin="", wait=True, cwd=tmp_path):
        command = [sys.executable, "-m", "donegate", *map(str, arguments)]
        own = {name: value for name, value in os.environ.items() if not name.endswith(("_KEY", "_BASE_URL"))}
        options = {"cwd": cwd, "env": {**own, "COLUMNS": "110", **dict(env)}, "text": True}
        if wait:
            return subprocess.run(command, input=stdin, capture_output=True, check=False, **options)
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)

    return cli


@pytest.fixture(params=["docker", "podman"])
def engine(request):
    return containers.engine(request.param)
