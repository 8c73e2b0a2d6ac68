import re
import subprocess
import sys
import sysconfig
import venv

import donegate
from tests.support import ROOT


def test_every_public_name_loads():
    assert all(getattr(donegate, name).__name__ == name for name in donegate.__all__)


def test_the_wheel_works_away_from_the_checkout(tmp_path):
    def run(*command, cwd=tmp_path):
        return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout

    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl"))
    run(python, "-c", "from donegate import Gate, make_eval_script, parse_eval_output")

    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import donegate; print(donegate.__file__)").startswith(str(packages))
    demo = "run error-recovery/python-off-by-one --agent script --done-gate"
    assert "accepted" in run(tmp_path / "env/bin/donegate", *demo.split())


def test_no_pattern_repeats_a_group_possessively():
    """Python matches such a group wrongly before 3.11.5, and Debian 12 has 3.11.2. An atomic group is safe."""
    possessive = re.compile(r"(?<!\\)\)([*+?]|\{+[\d,]*\}+)\+")
    assert [str(path) for path in (ROOT / "src").rglob("*.py") if possessive.search(path.read_text())] == []
