"""A real Ray cluster of two nodes, cut off from this machine's network, home and variables.

Ray asks cloud metadata addresses, so it runs only in here. Neither node can see the driver's folder or the other's
cache, and the second has process ids of its own, so that it can die as a machine does.
"""

import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.support import program, require
from tests.support.processes import eventually

ADDRESS = "127.0.0.2:6379"
_IS_ROOT = os.geteuid() == 0
_OWN_PROCESSES = ["--pid", "--fork", "--kill-child", "--mount-proc"]
_ROLES = {
    "first": "--head --node-ip-address=127.0.0.2 --include-dashboard=false --min-worker-port=20000",
    "second": f"--address={ADDRESS} --node-ip-address=127.0.0.3 --min-worker-port=30000",
}


def unshare(*options):
    """The start of a command that makes these namespaces."""
    command = [program("unshare"), *([] if _IS_ROOT else ["--map-root-user"]), *options]
    tried = subprocess.run([*command, "true"], capture_output=True, text=True, check=False)
    require(tried.returncode == 0, f"namespaces are not allowed here: {tried.stderr.strip()}")
    return command


def require_ray():
    require(find_spec("ray"), "Ray is not installed; run scripts/install dev")


@contextmanager
def two_nodes():
    require_ray()
    command = [*unshare("--net", *_OWN_PROCESSES), "sh", "-c", f"{program('ip')} link set lo up && echo && read _"]
    with (
        TemporaryDirectory(dir="/tmp") as root,  # short, for Ray's sockets
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={}) as holder,
    ):
        assert holder.stdout.readline()
        cluster = Cluster(Path(root), psutil.Process(holder.pid).children()[0].pid)
        try:
            yield cluster
        finally:
            holder.stdin.close()  # and with the namespace's first process go all the others
            for node in cluster.nodes.values():
                node.wait()


class Cluster:
    def __init__(self, root, pid):
        self.root, self.private, self.nodes = root, root / "private", {}
        self.private.mkdir()
        self._token = secrets.token_hex(32)
        user = [] if _IS_ROOT else ["--user", "--preserve-credentials"]
        self._enter = [program("nsenter"), f"--target={pid}", *user, "--net", "--pid", "--mount"]

    def start(self):
        """Whichever nodes are not running."""
        for name, role in _ROLES.items():
            if name not in self.nodes:
                self._start(name, role)
        return self

    def _start(self, name, role):
        script = (
            f"hostname {name} && mount -t tmpfs none {self.private} && "
            f"{Path(sys.executable).with_name('ray')} start {role} --max-worker-port=39999 --num-cpus=2 "
            "--object-store-memory=100000000 --disable-usage-stats >log 2>&1 && echo && "
            "while :; do sleep 1000 & wait; done"
        )
        own = _OWN_PROCESSES if name == "second" else []
        self.nodes[name] = node = self.spawn(name, "unshare", "--mount", "--uts", *own, "sh", "-c", script)
        assert node.stdout.readline(), (self.root / name / "log").read_text()

    def processes(self, name):
        return psutil.Process(self.nodes[name].pid).children(recursive=True)

    def scratch(self):
        return set(self.root.glob("*/tmp/donegate-*"))

    def kill_second(self):
        self.processes("second")[1].kill()  # the first process of its namespace
        self.nodes.pop("second").communicate()

    def spawn(self, name, *command, cwd=None):
        """As the user of that machine."""
        home = self.root / name
        (home / ".ray").mkdir(parents=True, exist_ok=True)
        (home / "tmp").mkdir(exist_ok=True)
        (home / ".ray/auth_token").write_text(self._token)
        (home / "ray_bootstrap_config.yaml").touch()
        path = f"{Path(sys.executable).parent}:/usr/bin:/bin:/usr/sbin"
        env = {"HOME": home, "TMPDIR": home / "tmp", "RAY_TMPDIR": self.root, "PATH": path, "LANG": "C.UTF-8"}
        command = [*self._enter, "sh", "-c", 'cd "$0" && exec "$@"', cwd or home, *map(str, command)]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def drive(self, folder, *arguments):
        return self.spawn("driver", sys.executable, *arguments, cwd=folder)


def signal_driver(driver, how):
    """`nsenter` passes no signal on."""
    eventually(lambda: psutil.Process(driver.pid).children())
    psutil.Process(driver.pid).children()[0].send_signal(how)
