import random
import subprocess

from donegate.trajectory.shell.walk import Walk
from tests.support import program

SHAPES = [
    "{} && {}",
    "{} || {}",
    "{}; {}",
    "{}\n{}",
    "{} 2>&1 | cat",
    "{} > /dev/null",
    "( {} )",
    "{{ {}; }}",
    "{{ ! ( {} ); }}",
    "if {}; then {}; else {}; fi",
    "if {}; then {}; fi",
    "x=$( {} )",
    "{{ f() {{ step; }}; f && {}; }}",
    "( set -e; {} )",
    "( set -o pipefail; {} )",
]


def script(chance, depth):
    if depth == 0:
        return chance.choice(["step"] * 8 + ["true", "false", "exit", "exit 0", "exit 1", "echo"])
    return chance.choice(SHAPES).format(*(script(chance, chance.randrange(depth)) for _ in range(3)))


def test_what_the_exit_code_proves_is_what_bash_did(tmp_path):
    chance, proofs, log = random.Random(0), 0, tmp_path / "log"
    for _ in range(400):
        first, *rest = script(chance, 5).split("step")
        codes = [chance.randrange(2) for _ in rest]
        text = first + "".join(f"step {number} {codes[number]}{after}" for number, after in enumerate(rest))
        log.write_text("")
        prelude = f"step() {{ echo $1 >> {log}; return $2; }}\n"
        done = subprocess.run([program("bash"), "-c", prelude + text], capture_output=True, stdin=subprocess.DEVNULL)
        ran = log.read_text().split()
        walk = Walk(text, ".", None, {})
        if not walk.understood:
            continue
        proven = walk.flow.unavoidable(walk.ends.failed if done.returncode else walk.ends.ok)
        steps = [run for run in walk.runs if run.action.words[:1] == ["step"]]
        assert set(ran) <= {run.action.words[1] for run in steps}, text
        for run in steps:
            _, number, code = run.action.words
            if proven.intersection(run.ends):
                proofs += 1
                assert number in ran and run.ends[int(code)] in proven, text
    assert proofs > 100
