import json

TASK = {"id": "t", "instruction": "Do it.", "evaluator": {"func": "infeasible"}}
DESKTOP = """
class Broken:
    async def reset(self):
        raise RuntimeError("no screen")

    async def observe(self): ...
"""


def test_an_adapter_that_raises_is_a_dead_desktop(cli, write):
    write({"t.json": json.dumps(TASK), "mine.py": DESKTOP})
    done = cli("live", "t.json", "--server=python:mine:Broken", "--agent=noop", "--no-reset", "--trials=3", "--json")
    [trial] = json.loads(done.stdout)["trials"]
    assert (done.returncode, trial["error"]["cause"]) == (3, "desktop")
    assert "reset() raised RuntimeError: no screen" in trial["error"]["message"]
