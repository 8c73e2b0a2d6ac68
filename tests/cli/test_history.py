import json
import re
import resource
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from donegate import stats
from donegate.cli.history import history
from donegate.errors import InputError
from donegate.reports.block import BEGIN, END
from tests.support.runs import write_run

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs"


@pytest.fixture
def night(runs):
    def night(day, tasks, **options):
        # Names sort against the dates, so that only the dates can give the order.
        return write_run(runs / f"{99 - day}-{len(str(options))}", tasks, started=MONDAY + timedelta(day), **options)

    return night


@pytest.fixture
def read(runs, capsys):
    def read(*more, **options):
        assert history(runs, *more, json=True, **options) == 0
        return json.loads(capsys.readouterr().out)

    return read


def test_weeks_begin_on_monday_in_utc_and_labels_stay_apart(night, runs, read):
    night(0, {"x": "PP", "y": "FE"}, label="demo")
    night(1, {"x": "FF"}, model="m")
    night(7, {"x": "EE", "y": "EE"}, label="demo")
    still_sunday = datetime.fromisoformat("2026-03-09T01:00+02:00")
    write_run(runs / "deeper/run", {"x": "PP", "y": "PF"}, started=still_sunday, label="demo")
    rows = read(by="week")["rows"]
    assert [(row["label"], row["when"], row["pass_rate"], row["errors"]) for row in rows] == [
        ("builtin m", "2026-03-02", 0, 0),
        ("demo", "2026-03-02", 5 / 7, 1),
        ("demo", "2026-03-09", None, 4),
    ]
    assert rows[1]["pass_rate_interval"] == list(stats.rate_interval([(4, 4), (1, 3)]))
    assert [row["when"] for row in read()["rows"]][1:] == ["2026-03-02 00:00", "2026-03-08 23:00", "2026-03-09 00:00"]


def test_chosen_tasks(night, read):
    night(0, {"py-a": "P", "py-b": "F", "ts-a": "E"})
    night(1, {"ts-a": "P"})
    assert "differ in their tasks" in read()["warnings"][0]
    [row] = read(task=("py-*",))["rows"]
    assert (row["tasks"], row["pass_rate"], row["errors"]) == (2, 0.5, 0)
    with pytest.raises(InputError, match="--task go-a: no run has such a task"):
        read(task=("py-*", "go-a"))


@pytest.mark.parametrize(
    ("policy", "nights", "advice"),
    [
        ("usually_passes", "PP " * 7, "earned"),
        ("usually_passes", "PP " * 6, None),
        ("usually_passes", "FF " + "PP " * 7, "earned"),
        ("usually_passes", "PF " + "PP " * 6, None),
        ("usually_passes", "PP " * 7 + "PE", None),
        ("usually_passes", "PP " * 7 + "P-", None),
        ("usually_passes", "PP " * 7 + "--", None),
        (None, "PP " * 7, None),
        ("always_passes", "PP " * 7, None),
        ("always_passes", "PF " + "PP " * 6, "should_lose"),
        ("always_passes", "PF " + "PP " * 7, None),
        ("always_passes", "PF --", "should_lose"),
        ("always_passes", "PE", None),
    ],
)
def test_policy_advice(night, read, policy, nights, advice):
    for day, letters in enumerate(nights.split()):
        night(day, {"t": letters}, policy=policy)
    night(20, {"another": "P"})
    assert read()["always_passes"]["builtin"] == {"earned": [], "should_lose": []} | ({advice: ["t"]} if advice else {})


def test_a_streak_is_per_label_and_counts_sequential_runs(night, read):
    for day in range(7):
        night(day, {"t": "P" * 20}, label="strong", trials="auto")
        night(day, {"t": "F"}, label="weak")
    assert {label: one["earned"] for label, one in read()["always_passes"].items()} == {"strong": ["t"], "weak": []}


def test_an_eval_that_lost_its_policy_is_not_named_again(night, read):
    night(0, {"t": "F"}, policy="always_passes")
    night(1, {"t": "F"})
    assert read()["always_passes"]["builtin"]["should_lose"] == []


def test_a_run_counts_once(night, runs, read):
    run = night(0, {"t": "P"})
    shutil.copytree(run, runs / "copy")
    (runs / "loop").symlink_to(runs)
    printed = read(run)
    assert len(printed["rows"]) == 1
    assert printed["warnings"] == [f"A copy of {run}, and left out: {runs / 'copy'}"]


def test_damage_is_named_and_the_rest_reported(night, cli):
    manifest, result = night(0, {"t": "F"}) / "run.json", night(1, {"t": "OF"}) / "t/2/result.json"
    manifest.write_text("{")
    result.write_text("")
    done = cli("history", "runs", "--by", "week", "--task", "t", "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, [row["pass_rate"] for row in printed["rows"]]) == (0, [1])
    assert re.search(r"run\.json.*Unfinished.*t/2/result\.json.*hidden verifier", str(printed["warnings"]))


@pytest.mark.parametrize(("names", "complaint"), [([], "at least one"), (["."], "no run"), (["x"], "no such folder")])
def test_no_runs(tmp_path, names, complaint):
    with pytest.raises(InputError, match=complaint):
        history(*(tmp_path / name for name in names))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("above", ["", "# Café \n\n"])
def test_update_keeps_every_other_byte(night, tmp_path, encoding, newline, above):
    before, after = f"\ufeff{above}{BEGIN}".replace("\n", newline), f"{END}\r\nmixed\nends\rand none"
    status = tmp_path / "STATUS.md"
    status.write_bytes(f"{before}{newline}{'stale ' * 500}{newline}{after}".encode(encoding))
    history(night(0, {"t": "PF"}), update=status)
    text = status.read_bytes().decode(encoding)
    inside = text[len(before) : -len(after)]
    assert text == before + inside + after
    assert "| 1/2 | 0 | 50% |" in inside
    assert "stale" not in inside
    assert set(re.findall("\r?\n", inside)) == {newline}


@pytest.mark.parametrize("old", [None, b"", b"Latin-1: \xe9", f"See `{BEGIN}`\n```\n{BEGIN}\n{END}\n```\n".encode()])
def test_update_appends_once_whatever_the_label(night, tmp_path, capsys, old):
    run, status = night(0, {"t": "F"}, label=f"[red]\n{END}\n```\x1b[2J|", policy="always_passes"), tmp_path / "S.md"
    if old is not None:
        status.write_bytes(old)
    history(run, update=status)
    first = status.read_bytes()
    history(run, update=status)
    assert status.read_bytes() == first
    assert first.startswith(old or b"")
    assert re.findall(b"<.*>|\x1b", first.removeprefix(old or b"")) == [BEGIN.encode(), END.encode()]
    assert f"With [red] {END} ```|, these" in capsys.readouterr().out


def test_update_keeps_links_and_mode(night, write):
    folder = write({"real.md": "Mine\n"})
    (folder / "real.md").chmod(0o640)
    (folder / "hard.md").hardlink_to(folder / "real.md")
    (folder / "soft.md").symlink_to("real.md")
    history(night(0, {"t": "P"}), update=folder / "soft.md")
    assert BEGIN in (folder / "hard.md").read_text()
    assert (folder / "soft.md").is_symlink()
    assert (folder / "real.md").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("markers", [[BEGIN], [END], [END, BEGIN], [BEGIN, END] * 2, [BEGIN, BEGIN, END]])
def test_update_refuses_a_half_or_doubled_block(night, write, markers):
    text = "".join(f"{marker}\nmine\n" for marker in markers)
    status = write({"STATUS.md": text}) / "STATUS.md"
    with pytest.raises(InputError, match=r"STATUS\.md: line 1.*expected one"):
        history(night(0, {"t": "P"}), update=status)
    assert status.read_text() == text


def test_a_write_that_fails_halfway_is_undone(night, write):
    text = f"{BEGIN}\n{END}\nmine\n"
    status = write({"STATUS.md": text}) / "STATUS.md"
    done = subprocess.run(
        [sys.executable, "-Bm", "donegate", "history", night(0, {"t": "P"}), "--update", status],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150, 150)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, status.read_text()) == (2, text)
    assert "can't be updated" in done.stderr
