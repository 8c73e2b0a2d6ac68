import threading
from collections import defaultdict
from contextlib import ExitStack

from donegate.sandboxes.watch import Watch
from tests.support.processes import eventually


def test_one_thread_looks_at_all_and_ends_with_the_last():
    watch, lookers = Watch(pause=0.01), defaultdict(list)
    with ExitStack() as stack:
        for number in range(20):
            stack.enter_context(watch.including(lambda seen=lookers[number]: seen.append(threading.current_thread())))
        eventually(lambda: all(len(seen) > 1 for seen in lookers.values()))
    [thread] = {thread for seen in lookers.values() for thread in seen}
    eventually(lambda: not thread.is_alive())
    with watch.including(lambda: lookers["later"].append(None)):
        eventually(lambda: lookers["later"])
