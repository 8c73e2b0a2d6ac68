"""`donegate report`, and the options that feed it, on real runs of scripted agents."""

import json
from xml.etree import ElementTree

import pytest

import donegate
from donegate.reports.figures import Figures
from donegate.reports.markdown import escaped
from tests.support.tasks import calc

HOSTILE = "<b>|*x*|</b> ]]> ``` @someone \x1b[31m\x00\x08"


class Sometimes:
    """Does the work at first, or only when it is refused, or never, as its pattern says."""

    def __init__(self, pattern):
        self.pattern = iter(pattern)

    def start(self, environment):
        self.environment, self.when = environment, next(self.pattern)
        return self

    async def send(self, message):
        if self.when == "e":
            raise RuntimeError("broken")
        if self.when == "y" or (self.when == "g" and "Not done" in message):
            await self.environment.run("touch made")
        return "Done."


@pytest.fixture
def run(write, tmp_path):
    def run(pattern, names=("a",), **options):
        check = json.dumps(f"test -e made || {{ cat noise; false; }} # {HOSTILE[:-7]}")
        files = calc('policy = "usually_passes"', f"gate = {check}") | {"workspace/noise": f"not ok 1 - {HOSTILE}\n"}
        tasks = [write(files, f"tasks/{name}") for name in names]
        return donegate.run(tasks, Sometimes(pattern), out=tmp_path / "out", sandbox="local", jobs=1, **options)

    return run


def test_the_figures(run, cli):
    run("yggn" + "yyye", names="ab", trials=4, done_gate=True, done_gate_max_overrides=1, label="with gate")
    printed = json.loads(cli("report", "out", "--json").stdout)
    summary, [a, b] = printed["summary"], printed["tasks"]
    assert (a["pass_rate"], a["first_claim_pass_rate"], a["false_done_rate"], b["errors"]) == (0.75, 0.25, 0.75, 1)
    assert (a["pass_at_k"]["2"], a["pass_hat_k"]["2"], a["pass_hat_k"]["4"]) == pytest.approx((1, 0.5, 0))
    assert summary["pass_hat_k"] == pytest.approx({"1": 0.875, "2": 0.75, "3": 0.625})
    assert (summary["pass_rate"], summary["gate_lift"]) == pytest.approx((6 / 7, 2 / 7))
    assert summary["pass_rate_interval"][0] < 6 / 7 < summary["pass_rate_interval"][1]
    assert (summary["gate_extra_steps"], summary["errors_by_cause"]) == (5, {"agent": 1})
    assert (summary["label"], summary["finished"], len(printed["trials"])) == ("with gate", True, 8)
    assert "pass^3 62.5%" in cli("report", "out").stdout


def test_an_unfinished_run_and_a_damaged_file_are_named(run, cli, tmp_path):
    run("yyy", trials=3)
    (tmp_path / "out/a/2/result.json").write_text('{"task": "a", "tri')
    (tmp_path / "out/a/3/result.json").unlink()
    done = cli("report", "out", "--junit=r.xml", "--markdown=r.md")
    for text in (done.stdout, (tmp_path / "r.md").read_text()):
        assert "unfinished" in text
        assert "out/a/2/result.json" in text
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert (done.returncode, suite.get("tests"), suite.get("errors")) == (0, "2", "1")
    assert done.stdout.endswith("Wrote r.md\nWrote r.xml\n")


def test_text_stays_text(run, cli, tmp_path):
    run("n", names=["a|<i>"], label=HOSTILE)
    done = cli("report", "out", "--junit=r.xml", "--markdown=r.md")
    assert not {"\x1b", "\x00", "\x08"} & set(done.stdout)
    failure = ElementTree.parse(tmp_path / "r.xml").find(".//failure")
    assert "<b>|*x*|</b> ]]>" in failure.text
    prose, _, fenced = (tmp_path / "r.md").read_text().partition("\n````text\n")
    assert "| a\\|&lt;i&gt; | 1 |" in prose
    assert "<" not in prose
    assert "@someone" not in prose
    assert fenced.endswith("\n````\n")


def test_markdown_links_to_nothing():
    assert escaped("[a](https://example.com)\n# b") == "\\[a\\](https:&#8203;//example.com) \\# b"


def test_what_is_no_run(cli):
    done = cli("report", ".")
    assert (done.returncode, "no run.json" in done.stderr) == (2, True)


@pytest.mark.parametrize(("pattern", "decision", "strictly"), [("y" * 50, "pass", 0), ("n" * 50, "fail", 1)])
def test_auto_stops_as_soon_as_it_can_tell(run, pattern, decision, strictly):
    finished = run(pattern, trials="auto")
    figures, test = Figures.of(finished), finished.sequential_test
    [task] = figures.tasks
    passes, trials = task.final
    assert (task.decision, test.decide(max(0, passes - 1), trials - 1)) == (decision, None)
    assert (figures.exit_code(), figures.exit_code(strict=True)) == (0, strictly)


def test_auto_has_a_cap_and_waits_after_an_error(run):
    options = {"trials": "auto", "auto_cap": 4, "auto_good": 0.6, "auto_bad": 0.4, "auto_misses": 0.01}
    [task] = Figures.of(run("ye", **options)).tasks
    assert (task.final, task.errors, task.finished) == ((1, 1), 1, False)
    [task] = Figures.of(run("nyn", **options)).tasks
    assert (task.final, task.errors, task.decision) == ((2, 4), 0, "inconclusive")


def test_strict_and_a_suffix(cli, write, tmp_path):
    write(calc('policy = "usually_passes"', 'gate = "false"'), "t")
    write({"demo.txt": "Like this.\n"})
    command = "run t --agent=noop --sandbox=local --out=out --instruction-suffix=demo.txt --trials=auto"
    assert (cli(*command.split()).returncode, cli(*command.split(), "--strict").returncode) == (0, 1)
    message = json.loads((tmp_path / "out/t/1/trajectory.json").read_text())["steps"][0]["message"]
    assert message.startswith("Fix add.\n\nLike this.\n\nIf you cannot finish")
    write({"demo.txt": "Otherwise."})
    assert "--instruction-suffix was Like this." in cli(*command.split()).stderr
