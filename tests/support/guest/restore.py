"""A reset command. It runs on the host, and stands in for going back to a snapshot."""

import os
from urllib.request import ProxyHandler, build_opener

if __name__ == "__main__":
    build_opener(ProxyHandler({})).open(f"{os.environ['DONEGATE_SERVER']}/test/restore", b"").close()
