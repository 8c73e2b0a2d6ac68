import json
import secrets
import signal
import sys
from pathlib import Path
from tempfile import mkdtemp

import pytest

from tests.support.cluster import ADDRESS, signal_driver, two_nodes
from tests.support.processes import eventually, running, unique_sleep
from tests.support.tasks import CALC, FIX, calc

pytestmark = pytest.mark.usefixtures("with_bubblewrap")

ON_RAY = ("--executor=ray", f"--ray-address={ADDRESS}")


@pytest.fixture(scope="module")
def machines():
    with two_nodes() as cluster:
        yield cluster


@pytest.fixture
def cluster(machines):
    return machines.start()


@pytest.fixture
def tmp_path(machines):
    """Where no node can look."""
    return Path(mkdtemp(dir=machines.private))


@pytest.fixture
def lever(tmp_path_factory):
    """A file that all machines see. Agents wait for as long as it is there."""
    (file := tmp_path_factory.mktemp("lever") / "wait").touch()
    return file


def answer(driver):
    output, errors = driver.communicate(timeout=300)
    assert output and "Traceback" not in errors, errors
    return json.loads(output)


def trials(printed):
    return [trial | {"seconds": None} for trial in printed["trials"]]


def files(out):
    """Every file's name, and the content of those that hold no times."""
    steady = {file for pattern in ("*/*/*.diff", "big/*/*.log", "signals/*/*.log") for file in out.glob(pattern)}
    return {file.relative_to(out): file in steady and file.read_bytes() for file in out.glob("*/*/*")}


def turns(*commands):
    return {"script.toml": "".join(f"[[turn]]\nrun = [{json.dumps(run)}]\nsay = 'Done.'\n" for run in commands)}


def test_a_patch_is_graded_on_the_node_that_has_its_setup_and_leaves_nothing_there(cluster, write, tmp_path):
    row = {
        "patch": "--- a/status\n+++ b/status\n@@ -1 +1 @@\n-FAILED t.py::t\n+PASSED t.py::t\n",
        "test_patch": "",
        "test_command": "cat status",
        "log_parser": "pytest",
        "FAIL_TO_PASS": ["t.py::t"],
        "PASS_TO_PASS": [],
    }
    setup = "echo FAILED t.py::t >status; echo {} >name"
    rows = {name: json.dumps(row | {"instance_id": name, "setup": setup.format(name)}) for name in cluster.nodes}
    command = ("-m", "donegate", "grade", "--dataset=rows.jsonl", "--predictions=gold", "--json")
    for name, row in rows.items():
        (cluster.root / name / "rows.jsonl").write_text(row)
    for warming in [cluster.spawn(name, sys.executable, *command) for name in rows]:
        assert (warm := answer(warming))["summary"]["resolved"] == 1, str(warm)
    setups, scratch = set(cluster.root.glob("*/.cache/donegate/setups/*")), cluster.scratch()

    write({"rows.jsonl": "\n".join(reversed(rows.values()))})
    assert answer(cluster.drive(tmp_path, *command, *ON_RAY))["summary"]["resolved"] == 2
    assert set(cluster.root.glob("*/.cache/donegate/setups/*")) == setups
    eventually(lambda: cluster.scratch() <= scratch)


@pytest.mark.parametrize(("how", "sandbox"), [(signal.SIGTERM, "local"), (signal.SIGKILL, "bubblewrap")])
def test_a_stopped_run_leaves_no_work_and_resumes_on_one_machine(cluster, write, tmp_path, lever, how, sandbox):
    sleep = unique_sleep()
    write(calc('gate = "true"') | {"solution.sh": f"[ -e {lever} ] && {{ setsid {sleep} & wait; }}"}, "task")
    command = ["-m", "donegate", "run", "task", "--agent=reference", "--trials=5", "--jobs=3", "--out=out", "--json"]
    command += [f"--sandbox={sandbox}", f"--agent-folder={lever.parent}"]
    driver = cluster.drive(tmp_path, *command, *ON_RAY)
    eventually(lambda: len(running(sleep)) == 3, seconds=200)
    signal_driver(driver, how)
    said = driver.communicate()[1]
    assert "On Ray: 2 nodes, 3 trials at a time.\n" in said and "Traceback" not in said
    eventually(lambda: not running(sleep), seconds=0 if how == signal.SIGTERM else 60)
    assert not list(tmp_path.glob("out/*/*/result.json"))

    lever.unlink()
    assert answer(cluster.drive(tmp_path, *command))["summary"]["passed"] == 5


def test_a_node_on_which_trials_break_is_left_out(cluster, write, tmp_path):
    write(calc('setup = "[ $(hostname) = first ]"', 'verify = "true"') | turns(":"), "task")
    command = ("-m", "donegate", "run", "task", "--agent=script", "--sandbox=local", "--trials=12", "--json")
    output, said = cluster.drive(tmp_path, *command, *ON_RAY).communicate(timeout=300)
    assert json.loads(output)["summary"]["passed"] == 12, said
    assert said.count("is left out") == 1 and "Node second" in said


FROM_PYTHON = """
import json, os, socketserver, sys, threading
from pathlib import Path
import donegate, ray

address, counter = sys.argv[1:]

class Deadly:
    def start(self, environment):
        with open(counter, "a") as count:
            count.write("x")
        os._exit(1)

class Rooted(Deadly):
    lock = threading.Lock()

def refusal(agent, **options):
    try:
        donegate.run("task", agent, executor="ray", **options)
    except donegate.InputError as error:
        return str(error)

class NotRay(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(100)
        self.request.sendall(b"-ERR unknown command")

with socketserver.TCPServer(("127.0.0.1", 0), NotRay) as server:
    other = "%s:%d" % server.server_address
    threading.Thread(target=server.handle_request).start()
    said = [refusal(Rooted()), refusal("noop", ray_address="head"), refusal("noop", ray_address=other)]
said += [refusal("noop", ray_address=other)]

Path("ray").mkdir()
Path("ray/ray_current_cluster").write_text(other)
usual, os.environ["RAY_TMPDIR"] = os.environ["RAY_TMPDIR"], os.getcwd()
said += [refusal("noop")]
os.environ["RAY_TMPDIR"] = usual

ray.init(address, log_to_driver=False)
said += [refusal("noop", agent_folder="task")]
[result] = donegate.run("task", Deadly(), executor="ray", out="out").trials
with open("answer", "w") as file:
    json.dump([said, result.model_dump(), ray.is_initialized()], file)
"""


def test_what_cannot_travel_is_refused_and_a_trial_that_keeps_losing_its_worker_is_an_error(
    cluster, write, tmp_path, lever
):
    write(CALC, "task")
    driver = cluster.drive(tmp_path, "-c", FROM_PYTHON, ADDRESS, lever)
    errors = driver.communicate(timeout=300)[1]
    assert driver.returncode == 0, errors
    said, result, still_connected = json.loads((tmp_path / "answer").read_text())
    rooted, malformed, foreign, silent, stale, unseen = said
    assert "task, or its agent, can't be sent to another machine: cannot pickle '_thread.lock'" in rooted
    assert foreign.endswith("no cluster answers there: another kind of server has that port")
    assert silent.startswith("--ray-address 127.0.0.1:") and silent.endswith("answers there: Connection refused")
    assert "ray_current_cluster names 127.0.0.1:" in stale and "no cluster answers there" in stale
    assert "--ray-address head: expected the head node's HOST:PORT" in malformed
    assert "no node of the cluster can run" in unseen and f"needs {tmp_path}/task, which is not there" in unseen

    assert (result["outcome"], result["score"], lever.read_text()) == ("error", None, "xxx")
    assert "was lost" in result["error"]["message"]
    assert still_connected


def test_it_gives_what_one_machine_gives_though_a_node_is_killed(cluster, write, tmp_path, lever):
    sleep, secret = unique_sleep(), secrets.token_hex(16)
    wait = f"{sleep} & while [ -e {lever} ]; do sleep 0.1; done; kill $!"
    write(CALC | turns(f"{wait}; touch hasty", FIX), "tasks/a-gated")
    write(calc('verify = "sh judge"') | {"hidden/judge": "test -e right"} | turns(f"{wait}; >wrong"), "tasks/b-hidden")
    # More than one call's worth in each direction.
    big = {"workspace/big": secrets.token_bytes(7_000_000)} | turns("[ ${#KEY} = 32 ] && touch got-the-key")
    write(calc('verify = ["cat big", "test -e got-the-key"]') | big, "tasks/big")
    write(calc('verify = "grep ^SigBlk /proc/self/status; false"') | turns(":"), "tasks/signals")
    write(calc('setup = "echo broken; false"', 'verify = "true"') | turns(":"), "tasks/unready")
    write({"advice": "Take care."})
    command = ["-m", "donegate", "run", "tasks", "--agent=script", "--trials=2", "--done-gate", "--json"]
    command += ["--done-gate-max-overrides=1", "--done-gate-feedback=names", "--instruction-suffix=advice"]
    command += [f"--agent-folder={lever.parent}", f"--agent-env=KEY={secret}"]

    driver = cluster.drive(tmp_path, *command, "--out=ray", *ON_RAY)
    eventually(lambda: len(running(sleep)) == 4 or driver.poll() is not None, seconds=200)
    assert len(set(running(sleep)) & set(cluster.processes("second"))) == 2, driver.communicate()
    cluster.kill_second()
    lever.unlink()
    spread, alone = answer(driver), answer(cluster.drive(tmp_path, *command, "--out=local"))

    outcomes = [outcome for outcome in ("passed", "failed", "passed", "failed", "error") for _ in range(2)]
    assert [trial["outcome"] for trial in spread["trials"]] == outcomes
    assert trials(spread) == trials(alone)
    assert files(tmp_path / "ray") == files(tmp_path / "local")
    assert "Take care." in (tmp_path / "ray/big/1/trajectory.json").read_text()
    written = (file for file in cluster.root.rglob("*") if file.is_file())
    assert [file for file in written if secret.encode() in file.read_bytes()] == []
