"""A throw-away guest that speaks OSWorld's protocol: an X server, real windows and a home, inside bubblewrap."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import psutil

from donegate.sandboxes import bubblewrap
from tests.support import program, require

HERE = Path(__file__).parent
SETTINGS = ".config/Code/User/settings.json"
RESET_COMMAND = shlex.join([sys.executable, str(HERE / "restore.py")])
_SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache"]
_LIBREOFFICE = ["/etc/libreoffice", "/etc/passwd", "/var/lib/libreoffice", "/var/spool/libreoffice"]


class Machine:
    """It has no network. It is handed one socket, which listens on the host's loopback."""

    def __init__(self, home):
        program("Xvfb")
        require(bubblewrap.problem() is None, f"bubblewrap does not work: {bubblewrap.problem()}")
        for module in ("pyautogui", "flask", "PIL", "_tkinter"):
            require(find_spec(module), f"Python has no {module}")
        self.home, self._port, self._process = home, 0, None

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}"

    def start(self):
        """After a stop, it comes back at the same URL."""
        with socket.create_server(("127.0.0.1", self._port)) as listener:
            self._port, descriptor = listener.getsockname()[1], listener.fileno()
            command = [*self._bubblewrap(), sys.executable, "/guest/server.py", str(descriptor)]
            path = f"/guest/bin:{Path(sys.executable).parent}:/usr/bin:/bin"
            env = {"PATH": path, "HOME": "/home/user", "DISPLAY": ":0", "LANG": "C.UTF-8"}
            self._process = subprocess.Popen(command, env=env, pass_fds=[descriptor], stdout=subprocess.PIPE)
        assert self._process.stdout.readline() == b"ready\n", "the guest did not start"
        self.pid = psutil.Process(self._process.pid).children()[0].pid  # process 1 inside, which takes all with it

    def stop(self):
        with self._process as process:
            if process.poll() is None:  # killed from the inside out, bubblewrap exits after every process is gone
                os.kill(self.pid, signal.SIGKILL)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _bubblewrap(self):
        command = [program("bwrap"), "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
        command += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        for path in (*_SYSTEM, *_LIBREOFFICE, sys.base_prefix, sys.prefix):
            command += ["--ro-bind-try", path, path]
        command += ["--ro-bind", HERE / "server.py", "/guest/server.py"]
        for name in ("code", "mousepad", "xev"):
            command += ["--ro-bind", HERE / "windows.py", f"/guest/bin/{name}"]
        return [*command, "--bind", self.home, "/home/user", "--chdir", "/home/user"]


@contextmanager
def serving(app):
    """The URL of a WSGI application on loopback."""
    from werkzeug.serving import make_server

    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


def flask():
    require(find_spec("flask"), "Python has no flask")
    import flask

    return flask
