"""Docker and Podman as `.ci/containers` starts them, with an image in the layout of SWE-bench's."""

import os
import subprocess
import tempfile
from pathlib import Path

from donegate.sandboxes import bubblewrap
from tests.support import require

IMAGE = os.environ.get("DONEGATE_TEST_IMAGE")
REGISTRY = os.environ.get("DONEGATE_TEST_REGISTRY")

# A history like an official image's: the base, a set-up commit on it, and the fix still within reach.
_TESTBED = r"""
mkdir /testbed && cd /testbed && git init -q && git config user.name t && git config user.email t@example.com
printf 'def add(a, b):\n    return a - b\n\n\ndef zero():\n    return 0\n' >calc.py
mkdir tests && printf 'import calc\ndef test_zero(): assert calc.zero() == 0\n' >tests/test_calc.py
git add -A && git commit -qm base && git tag base
git checkout -qb future && sed -i 's/a - b/a + b/' calc.py && git commit -qam 'the secret fix' && git tag v2
git checkout -q - && printf '[pytest]\npythonpath = .\n' >tox.ini && git add -A && git commit -qm set-up
"""
FIX = "--- a/calc.py\n+++ b/calc.py\n@@ -1,3 +1,3 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n \n"
ROW = {
    "instance_id": "pallets__flask-1",
    "repo": "pallets/flask",
    "version": "2.0",
    "base_commit": "base",
    "problem_statement": "add subtracts.",
    "patch": FIX,
    "test_patch": (
        "diff --git a/tests/test_calc.py b/tests/test_calc.py\n--- a/tests/test_calc.py\n+++ b/tests/test_calc.py\n"
        "@@ -1,2 +1,3 @@\n import calc\n def test_zero(): assert calc.zero() == 0\n"
        "+def test_adds(): assert calc.add(1, 2) == 3\n"
    ),
    "FAIL_TO_PASS": '["tests/test_calc.py::test_adds"]',
    "PASS_TO_PASS": '["tests/test_calc.py::test_zero"]',
}


def engine(name):
    require(IMAGE, f"there is no {name} for the tests; run them under .ci/containers")
    return name


def in_registry(name="donegate-test:latest"):
    """The name of an image in the registry on loopback, for bubblewrap."""
    require(REGISTRY, "there is no registry for the tests; run them under .ci/containers")
    require(not bubblewrap.image_problem(), bubblewrap.image_problem())
    return f"{REGISTRY}/{name}"


def official_image(name):
    """Builds the image of ROW, under the name that the official one would have."""
    tag = "docker.io/swebench/sweb.eval.x86_64.pallets_1776_flask-1:latest"
    if subprocess.run([engine(name), "image", "inspect", tag], capture_output=True).returncode != 0:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "id")
            subprocess.run(
                [name, "run", "--network=none", f"--cidfile={file}", IMAGE, "bash", "-ec", _TESTBED], check=True
            )
            subprocess.run([name, "commit", container := file.read_text(), tag], check=True, capture_output=True)
            subprocess.run([name, "rm", container], check=True, capture_output=True)
    return tag
