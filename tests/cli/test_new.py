import shlex

import pytest


def test_the_commands_that_it_suggests_pass(cli):
    made = cli("new", "evals/my task")
    assert made.returncode == 0
    suggested = [shlex.split(line)[1:] for line in made.stdout.splitlines() if line.startswith("  donegate ")]

    run, validate = (cli(*command, "--sandbox", "local") for command in suggested)

    assert (run.returncode, validate.returncode) == (0, 0), run.stdout + validate.stdout
    assert "refused" in run.stdout
    assert "my task: sound" in validate.stdout
    assert "mutation score 1.00 (5 mutants)" in validate.stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [("old", "already exists"), ("old/eval.toml/below", "can't be written there"), ("", "needs a name")],
)
def test_it_never_overwrites(cli, write, tmp_path, name, message):
    write({"old/eval.toml": "mine"})

    done = cli("new", name)

    assert done.returncode == 2
    assert message in done.stderr
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
