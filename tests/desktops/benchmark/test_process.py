"""The process of a benchmark's code. A made-up package of WAA's shape misbehaves in the ways that a real one may."""

import os
import sys
import time
from contextlib import suppress

import anyio
import psutil
import pytest

from donegate.desktops.benchmark.process import Benchmark
from donegate.desktops.guest import Guest
from donegate.errors import CheckError, InputError, SetupError
from tests.support.desktop_tasks import FILE, MemoryDesktop, load, rule, step, web_server

pytestmark = pytest.mark.anyio
NOWHERE = Guest("http://127.0.0.1:1")
PACKAGE = {
    "../easyocr/easyocr.py": "class Reader:\n    def __init__(self): raise OSError('no network')",
    "controllers/python.py": "class PythonController:\n    def __init__(self, vm_ip): pass",
    "controllers/setup.py": """
class SetupController:
    def __init__(self, vm_ip, cache_dir): self.cache_dir = cache_dir
    def _note_setup(self, text): open(self.cache_dir + "/note", "w").write(text)
    def _execute_setup(self, command, stderr): self._note_setup(command)
""",
    "evaluators/getters.py": """
import os, subprocess, threading, time
print("noise")
def get_code(env, config):
    print("more noise")
    return eval(config["code"])
""",
    "evaluators/metrics/__init__.py": """
import os, pathlib
from easyocr.easyocr import Reader
calls = []
def read_text():
    try: Reader()
    except OSError: return 0
def code(result, expected=None, *, code): return eval(code)
def exact_match(result, rules): return result.locked() == rules["expected"]
""",
}


@pytest.fixture
def benchmark(write, monkeypatch):
    monkeypatch.chdir(write(PACKAGE, "clone/desktop_env").parent)
    with Benchmark(sys.executable) as benchmark:
        yield benchmark


@pytest.fixture
def score(benchmark, tmp_path):
    async def score(getter="1", metric="result", desktop=NOWHERE, config=(), **evaluator):
        theirs = {"func": "code", "options": {"code": metric}, "result": {"type": "code", "code": getter}}
        task = load(tmp_path, config, benchmark=benchmark, **theirs | evaluator)
        await task.set_up(desktop, tmp_path)
        return (await task.evaluate(desktop, tmp_path, gave_up=False)).score

    return score


def has_ended(pid):
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
    return True


def test_only_what_we_lack_is_theirs(benchmark, tmp_path):
    assert load(tmp_path, benchmark=benchmark).graded_by == "donegate"
    assert load(tmp_path, [step("note", text="")], benchmark=benchmark).graded_by == "evaluators"
    assert load(tmp_path, func="code", benchmark=benchmark, evaluate_url="http://a.invalid").graded_by == "evaluators"
    assert (
        load(tmp_path, func="other", benchmark=benchmark, evaluate_url="http://a.invalid").graded_by == "evaluate-url"
    )
    lacks = load(tmp_path, [step("login")], func="os", result={"type": "other"}, benchmark=benchmark)
    assert lacks == "set-up step login, getter other, metric os"


async def test_the_guests_address_fits_into_a_url(score):
    assert await score("env.vm_ip == '[::1]' and env.server_port == 1", desktop=Guest("http://[::1]:1")) == 1


def test_other_code_makes_another_task(benchmark, write, tmp_path):
    write({"evaluators/metrics/fixed.py": "#"}, "clone/desktop_env")
    with Benchmark(sys.executable) as changed:
        for func, wanted in (("code", 2), ("exact_match", 1)):
            assert len({load(tmp_path, func=func, benchmark=one).digest for one in (benchmark, changed)}) == wanted


async def test_values_pass_both_ways_unchanged(score):
    ours = {"func": "exact_match", "options": None}
    assert await score("{'a': [1, None]}", expected=rule(expected={"a": [1, None]}), **ours) == 1
    assert await score("(1, 2)", expected=rule(expected=[1, 2]), **ours) == 0
    assert await score("threading.Lock()", expected=rule(expected=False), **ours) == 1
    assert await score("(b'a', {1})", "result == (b'a', {1}) and expected == {'expected': 'yes'}") == 1
    reads = "pathlib.Path(result).read_text() == 'made' and 0.5"
    assert await score(metric=reads, result=FILE, desktop=MemoryDesktop({"/made": b"made"})) == 0.5


async def test_their_steps_share_our_files_and_placeholders(score):
    note, reads = {"type": "cache_file", "path": "note"}, "pathlib.Path(result).read_text() == 'password'"
    assert await score(metric=reads, result=note, config=[step("note", text="password")]) == 1
    assert await score(metric=reads, result=note, postconfig=[step("execute", command="{CLIENT_PASSWORD}", stderr="e")])
    with pytest.raises(SetupError, match=r"set-up step 1 \(note\): .* TypeError"):
        await score(config=[step("note")])
    with pytest.raises(SetupError, match="need a --server that is a URL"):
        await score(config=[step("note", text="")], desktop=MemoryDesktop())


@pytest.mark.parametrize("dest", ["test.py", "made"])
async def test_a_reference_lies_beside_the_work_but_never_over_it(score, dest):
    same_folder = "os.path.dirname(result) == os.path.dirname(expected)"
    with web_server((200, b"reference")) as (url, _):
        options = {"result": FILE, "expected": {"type": "cloud_file", "path": url, "dest": dest}}
        options["desktop"] = MemoryDesktop({"/made": b"work"})
        assert await score(metric="(open(result).read(), open(expected).read()) == ('work', 'reference')", **options)
        assert await score(metric=same_folder, **options) == (dest != "made")


async def test_nothing_is_left_from_an_earlier_evaluation(score):
    spoils = "calls.append(1) or len(calls) == 1 and not os.mkdir(result + '/unpacked')"
    assert [await score("env.cache_dir", spoils) for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    ("getter", "metric", "cause"),
    [
        ("1 / 0", "1", "ZeroDivisionError"),
        ("env.provider", "1", "has no provider"),
        ("os.kill(os.getpid(), 9)", "1", "died"),
        ("1", "exit(0)", "SystemExit"),
        ("None", "__import__('not_installed')", "ModuleNotFoundError"),
        ("1", "open('/not/there')", "FileNotFoundError"),
        *(("1", answer, "not a score") for answer in ("None", "'1'", "[1]", "2", "-1", "float('nan')")),
    ],
)
async def test_what_breaks_gives_no_score_and_the_next_call_works(score, getter, metric, cause):
    with pytest.raises(CheckError, match=cause):
        await score(getter, metric)
    assert await score() == 1


async def test_what_the_agent_did_not_make_fails(score):
    assert await score("open('/not/there')", "1") == 0
    assert await score(metric="open(result)", result=FILE, desktop=MemoryDesktop()) == 0
    with pytest.raises(CheckError, match="FileNotFoundError"):
        await score(expected={"type": "code", "code": "open('/not/there')"})


async def test_a_metric_that_trips_over_the_agents_file_fails_it(score):
    made = {"result": FILE, "desktop": MemoryDesktop({"/made": b"raise SystemExit"})}
    assert await score(metric="__import__('runpy').run_path(result)", **made) == 0
    with web_server((200, b"1")) as (url, _):
        made["expected"] = {"type": "cloud_file", "path": url, "dest": "gold"}
        assert await score(metric="int(open(result).read())", **made) == 0
        with pytest.raises(CheckError, match="ZeroDivisionError"):
            await score(metric="1 / 0", **made)


async def test_similarities_become_scores(score):
    assert [await score(metric=value) for value in ("-0.9", "0.5", "1 - 1e-12", "1 + 1e-12")] == [0, 0.5, 1, 1]


async def test_a_download_that_a_metric_swallows_gives_no_score(score):
    with pytest.raises(CheckError, match="no network"):
        await score(metric="read_text()")


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_a_getter_that_hangs_is_ended_with_all_that_it_started(score, benchmark, tmp_path, is_cancelled):
    noted = tmp_path / "pids"
    hangs = f"subprocess.run('echo $PPID $$ >{noted}.new; mv {noted}.new {noted}; exec sleep 600', shell=True)"
    if is_cancelled:
        async with anyio.create_task_group() as group:
            group.start_soon(score, hangs)
            while not noted.exists():
                await anyio.sleep(0.01)
            group.cancel_scope.cancel()
    else:
        benchmark.timeout = 2
        with pytest.raises(CheckError, match="ran out of time"):
            await score(hangs)
    assert [has_ended(int(pid)) for pid in noted.read_text().split()] == [True, True]


async def test_a_worker_that_was_killed_is_started_again(score):
    [worker] = [child for child in psutil.Process().children() if "worker.py" in " ".join(child.cmdline())]
    worker.kill()
    assert has_ended(worker.pid)
    assert await score() == 1


def test_a_python_without_the_benchmark_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="No module named 'desktop_env'"), Benchmark(sys.executable):
        pass
    with pytest.raises(InputError, match="can't be started"), Benchmark(os.fspath(tmp_path)):
        pass
