"""What the benchmarks share that replay a clone's commits in a checkout."""

import argparse
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from commits import git


def parse_options(description, count):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone")
    parser.add_argument("--check", required=True, help="the command that runs the project's tests")
    parser.add_argument("--setup", default=":", help="bash that installs what the check needs into the checkout")
    parser.add_argument("--count", type=int, default=count)
    parser.add_argument("--last", default="HEAD", help="the newest commit to take")
    return parser.parse_args()


@contextmanager
def gated_checkout(options):
    """A scratch clone that is set up, with the check as its gate."""
    with TemporaryDirectory(prefix="donegate-commits-") as scratch:
        git(scratch, "clone", "--quiet", Path(options.clone).absolute(), folder := Path(scratch, "project"))
        subprocess.run(["bash", "-ec", options.setup], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        (folder / "donegate.toml").write_text(f"gate = [{json.dumps(options.check)}]\n")
        yield folder
