"""`live --list`, and what a report says of a part of a benchmark. Neither needs a real guest."""

import json

import pytest

from tests.support import shared
from tests.support.desktop_tasks import osworld_python, step, task_text

OWN_DESKTOP = """
from donegate.desktops import Completed, Observation
class Blank:
    async def reset(self): pass
    async def observe(self): return Observation(b"", (1, 1))
    async def run(self, command, shell=False): return Completed(0, "yes")
"""


@pytest.fixture(autouse=True)
def small_benchmark(write):
    tasks = {
        "os/plain": task_text(id="plain"),
        "os/infeasible": task_text(id="infeasible", func="infeasible"),
        "os/foreign": task_text(id="foreign", func="compare_table"),
        "writer/saves": task_text(id="saves", postconfig=[step("execute", command="save")]),
        "writer/broken": "{",
    }
    index = {"os": ["plain", "infeasible", "foreign"], "writer": ["saves", "broken"]}
    write({f"examples/{name}.json": text for name, text in tasks.items()} | {"test_all.json": json.dumps(index)})


def test_the_list(cli):
    sources = "examples/os", "examples/writer/saves.json"
    assert cli("live", "--list", *sources).stdout.splitlines() == [
        "examples/os/infeasible.json: graded by donegate, can be gated",
        "examples/os/plain.json: graded by donegate, can be gated",
        "examples/writer/saves.json: graded by donegate, can't be gated",
        "examples/os/foreign.json: not supported: metric compare_table",
        "",
        "3 of 4 tasks can be graded: 3 by donegate.",
        "2 can be gated. Checking the other 1 would disturb the work (see --done-gate-side-effects).",
        "This is only 3 of the benchmark's 5 tasks (os 2 of 3, writer 1 of 2). Left out as not supported: 1.",
        "An agent that always gives up would score 33.3% on this part, and 20% on all 5.",
    ]
    listed = json.loads(cli("live", "--list", *sources, "--json", "--done-gate-side-effects").stdout)
    assert listed["summary"]["left_out"] == {"foreign": "examples/os/foreign.json: not supported: metric compare_table"}
    assert [task["gated"] for task in listed["tasks"]] == [True] * 3


def test_a_list_of_nothing_that_can_be_graded(cli):
    done = cli("live", "--list", "examples/os/foreign.json")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "0 of 1 task can be graded.")


def test_real_tasks_with_osworlds_code(cli):
    done = cli("live", "--list", shared("corpus/desktop/osworld"), "--evaluators", osworld_python())
    assert "12 of 12 tasks can be graded: 8 by donegate, 4 by --evaluators.\n8 can be gated." in done.stdout


def test_every_report_says_which_part_a_run_is(cli, write, tmp_path):
    write({"own.py": OWN_DESKTOP})
    (tmp_path / "test_all.json").unlink()
    done = cli("live", "examples/os", "--server=python:own:Blank", "--agent=noop", "--no-reset", "--out=run")
    report = cli("report", "run", "--json", "--markdown=a.md", "--html=a.html")
    for text in (done.stdout, (tmp_path / "a.md").read_text(), (tmp_path / "a.html").read_text()):
        assert "This is only 2 of the 3 tasks that were given (os 2 of 3). Left out as not supported: 1." in text
        assert "always gives up would score 50% on this part, and 33.3% on all 3." in text
    assert json.loads(report.stdout)["summary"]["part"]["give_up_rate"] == 0.5


def test_a_run_needs_a_server_and_an_agent(cli):
    done = cli("live", "examples/os", "--agent=noop", "--no-reset")
    assert (done.returncode, "needs both --server and --agent" in done.stderr) == (2, True)
