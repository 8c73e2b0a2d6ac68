import signal
import subprocess
import sys
import time

import anyio
import pytest

from donegate import interruptible


def test_no_further_interrupt_cuts_the_cleaning_up_short():
    steps = []

    async def work():
        try:
            signal.raise_signal(signal.SIGINT)
            await anyio.sleep(60)
            steps.append("went on")
        finally:
            with anyio.CancelScope(shield=True):
                for _ in range(3):
                    signal.raise_signal(signal.SIGINT)
                    await anyio.sleep(0.01)
            steps.append("cleaned up")

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        interruptible.run(work)
    assert (steps, signal.signal(signal.SIGINT, earlier)) == (["cleaned up"], signal.default_int_handler)


def test_a_callers_handler_that_raises_nothing_ends_nothing():
    heard = []

    async def work():
        signal.raise_signal(signal.SIGTERM)
        await anyio.sleep(0.01)
        return "done"

    earlier = signal.signal(signal.SIGTERM, lambda *_: heard.append(True))
    assert (interruptible.run(work), heard) == ("done", [True])
    signal.signal(signal.SIGTERM, earlier)


def test_a_later_interrupt_reaches_code_that_blocks_the_loop():
    program = """
import signal, time
from donegate import interruptible

async def work():
    print(flush=True)
    time.sleep(100)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    interruptible.run(work)
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        time.sleep(2.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=50)[0] == "interrupted\n"
