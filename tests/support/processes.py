import secrets
import time

import psutil


def unique_sleep():
    """A long sleep that can be told from every other process on the machine."""
    return f"sleep 600.{secrets.randbelow(10**9)}"


def running(command):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == command.split()]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
