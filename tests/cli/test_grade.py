import json
import lzma

import pyarrow
import pyarrow.parquet
import pytest

from tests.support import containers
from tests.support.containers import FIX

SETUP = r"""
printf 'def add(a, b):\n    return a - b\n\n\ndef zero():\n    return 0\n' >calc.py
mkdir tests && printf 'import calc\ndef test_zero(): assert calc.zero() == 0\n' >tests/test_calc.py
"""
ROW = containers.ROW | {"setup": SETUP, "test_command": "python -m pytest tests"}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_each_kind_of_prediction_is_reported_as_what_it_is(cli, write, tmp_path):
    patches = [
        ("twice", "garbage"),
        ("right", FIX),
        ("fuzzy", FIX.replace("def add(a, b)", "def add(x, y)").removesuffix("\n")),
        ("wrong", FIX.replace("a + b", "a * b")),
        ("empty", None),
        ("stale", FIX.replace("a - b", "nothing like it")),
        ("stranger", FIX),
        ("twice", FIX),
    ]
    names = ["right", "fuzzy", "wrong", "empty", "stale", "twice", "absent", "no-setup"]
    rows = [ROW | {"instance_id": name} | ({"setup": "false"} if name == "no-setup" else {}) for name in names]
    predictions = [
        {"instance_id": name, "model_patch": patch, "model_name_or_path": "org/m"}
        for name, patch in [*patches, ("no-setup", FIX)]
    ]
    write({"rows.jsonl": lines(rows), "p.jsonl": lines(predictions)})
    official = "--dataset_name rows.jsonl --predictions_path p.jsonl --run_id r1 --max_workers 2 --sandbox local"
    done = cli("grade", *official.split(), "--json")
    assert done.stderr.count("the patch is empty") == 1
    summary = json.loads(done.stdout)["summary"]
    assert (done.returncode, summary["resolved"], summary["resolved_rate"], summary["pass_rate"]) == (3, 3, 3 / 8, 0.5)
    assert {key: ids for key, ids in summary.items() if key.endswith("_ids")} == {
        "empty_patch_ids": ["empty"],
        "patch_not_applied_ids": ["stale"],
        "error_ids": ["no-setup"],
        "missing_ids": ["absent"],
        "unknown_ids": ["stranger"],
        "repeated_ids": ["twice"],
    }
    report = json.loads((tmp_path / "org__m.r1.json").read_text())
    assert (report["resolved_ids"], report["unresolved_ids"]) == (["fuzzy", "right", "twice"], ["wrong"])
    folder = tmp_path / "logs/run_evaluation/r1/org__m/wrong"
    status = json.loads((folder / "report.json").read_text())["wrong"]["tests_status"]
    assert status["FAIL_TO_PASS"]["failure"] == ["tests/test_calc.py::test_adds"]
    assert "test_adds" in (folder / "test_output.txt").read_text()
    result = json.loads((folder / "1/result.json").read_text())
    assert [result[key] for key in ("first_claim_passed", "false_done", "ended", "steps")] == [False, True, "done", 0]
    assert "+    return a * b" in (folder / "patch.diff").read_text()
    files = {"result.json", "trajectory.json", "patch.diff", "verify-1.log", "verify-1.json"}
    assert {path.name for path in (folder / "1").iterdir()} == files

    again = cli("grade", *official.split())
    assert "Resuming: 6 of 7" in again.stderr
    assert "Resolved 3 of 8 rows: 37.5%" in again.stdout


@pytest.mark.parametrize("dataset", ["rows.json", "rows.jsonl.xz", "hub/test.parquet", "hub"])
def test_formats(cli, write, tmp_path, dataset):
    """The folder is read by Hugging Face's own library, as a name on its hub would be."""
    rows = [ROW | {"instance_id": name, "FAIL_TO_PASS": json.loads(ROW["FAIL_TO_PASS"])} for name in "abc"]
    write({"rows.json": json.dumps(rows), "p.json": json.dumps({"a": {"model_patch": FIX}}), "hub/README.md": ""})
    write({"rows.jsonl.xz": lzma.compress(lines(rows).encode())})
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "hub/test.parquet")
    env = {"HF_HOME": str(tmp_path / "home"), "HF_HUB_OFFLINE": "1"}
    done = cli("grade", "-d", dataset, "-p", "p.json", "-i", "a", "b", "--sandbox=local", "--json", env=env)
    assert json.loads(done.stdout)["summary"]["resolved_rate"] == 0.5


def test_a_classic_row_in_its_image(cli, write, engine):
    containers.official_image(engine)
    write({"rows.jsonl": lines([containers.ROW])})
    done = cli("grade", "--dataset=rows.jsonl", "--predictions=gold", f"--sandbox={engine}", "--json")
    [trial] = json.loads(done.stdout)["trials"]
    assert (trial["outcome"], trial["findings"]) == ("passed", [])


@pytest.mark.parametrize(
    ("predictions", "complaint"),
    [
        ('{"instance_id": "pallets__flask-1", "patch": ""}', "p.jsonl: line 1: model_patch: this key is missing"),
        ('{"instance_id": "other", "model_patch": ""}', "no prediction is for a row of rows.jsonl"),
        ("", "there are no predictions here"),
    ],
)
def test_wrong_input(cli, write, predictions, complaint):
    write({"rows.jsonl": lines([ROW]), "p.jsonl": predictions})
    done = cli("grade", "--dataset=rows.jsonl", "--predictions=p.jsonl", "--sandbox=local")
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
