import subprocess
import sys


def printed(code, *launcher):
    program = f"import signal, time\nfrom donegate.cli.signals import Signals\nSignals().listen()\n{code}"
    done = subprocess.run([*launcher, sys.executable, "-c", program], stdin=subprocess.DEVNULL, capture_output=True)
    return (done.stdout + done.stderr).decode()


def test_an_interrupt_that_comes_up_in_a_finalizer_is_not_lost():
    code = """
class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

try:
    Garbage()
    time.sleep(20)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert printed(code) == "interrupted\n"


def test_nohup_is_obeyed():
    assert printed("signal.raise_signal(signal.SIGHUP); print('alive')", "nohup") == "alive\n"
