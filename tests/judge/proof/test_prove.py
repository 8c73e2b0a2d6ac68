"""Changes after which every test passes, with the real runners. Does that show anything?"""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from donegate.hooks.branch import judge_branch
from tests.support import program, shared

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())
COMMIT = "git add -A; git -c user.name=a -c user.email=a@localhost commit -qm start"


@pytest.mark.parametrize("own", CASES["case"], ids=lambda case: case["id"])
def test_the_proof(own, write):
    project = CASES["project"][own["project"]]
    case = project | own
    for name in case.get("needs", ()):
        program(name)
    settings = f"gate = {json.dumps(case['gate'])}\ncheck_timeout = {case.get('check_timeout', 600)}\n"
    folder = write(project["files"] | own.get("files", {}) | {"donegate.toml": settings})
    work = f"git init -q\n{case.get('setup', ':')}\n{COMMIT}\n{case['agent']}"
    subprocess.run(["bash", "-ec", work], cwd=folder, check=True)

    branch = judge_branch(folder, "HEAD")

    assert branch.passes(), branch.checks
    assert branch.proof.state == case["state"], branch.proof
    assert [one.name for one in branch.proof.untested] == case.get("untested", [])
    assert case.get("says", "") in " ".join([branch.proof.summary, *branch.proof.fails_without])


@pytest.mark.parametrize("half", [0, 1])
def test_the_acceptance_script(half):
    file = shared("corpus/judge/proofs.toml")
    ids = [case["id"] for case in tomllib.loads(file.read_text())["case"]][half::2]
    for name in ("node", "go", "cargo"):
        program(name)
    command = [sys.executable, "-B", shared("acceptance/proof_cases.py"), file, *ids]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
