"""Which changes are the agent's, and in which worktrees."""

import time

import pytest

SPOIL = "echo 'add = max' >{}calc.py"
DROP_TEST = "sed -i.bak '/test_adds/,$d' test_calc.py; rm *.bak"


@pytest.fixture
def repo(repo):
    repo.keep_a_transcript()
    return repo


@pytest.mark.parametrize("command", ["cat calc.py; git status", "grep -rn add . | head", "git log --oneline"])
def test_the_users_edits_are_not_the_work_of_an_agent_that_only_looked(repo, command):
    repo.agent_runs("sed -i.bak s/a/a/ calc.py; rm *.bak")  # for an earlier prompt
    repo.prompt()
    repo.agent_runs(command)
    repo.call("Read", file_path="calc.py")
    repo.call("WebSearch", query="sums")
    repo.spoil()
    repo.write({"donegate.toml": 'gate = "false"'})
    assert (repo.stop("It adds."), repo.runs) == ({}, 0)


def test_what_the_user_broke_meanwhile_is_old(repo):
    repo.prompt()
    repo.write({"other.py": ""})
    repo.call("Write", file_path=str(repo.folder / "other.py"))
    repo.spoil()
    assert "old failure" in repo.refusal()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "./generate"}),
        ("Bash", {"command": "sed -i s/x/y/ *.py"}),
        ("Bash", {"command": "cd sub; cp -r . .."}),
        ("Bash", {"command": "python3 -c 'import tool'"}),
        ("Bash", {"command": "cat a | xargs touch"}),
        ("Edit", {"file_path": "link.py"}),
        ("Agent", {"prompt": "Do it."}),
        ("mcp__editor__apply", {}),
    ],
)
def test_a_call_that_could_have_made_the_change(repo, tool, arguments):
    repo.shell("ln -s calc.py link.py")
    repo.prompt()
    repo.call(tool, **arguments)
    repo.spoil()
    assert "old failure" not in repo.refusal()


def test_a_transcript_that_lags_behind_clears_nobody(repo):
    repo.prompt()
    repo.record("assistant", [{"type": "text", "text": "I will edit it."}])
    repo.spoil()
    assert repo.event("Stop", last_assistant_message="Done.")["decision"] == "block"


def test_work_on_a_branch_is_held_against_that_branch(repo):
    repo.shell(
        f"git checkout -qb old; {DROP_TEST}; echo '# old' >>donegate.toml; git commit -qam old; git checkout -q -"
    )
    repo.prompt()
    repo.agent_runs("git checkout -q old")
    assert repo.stop("Switched.") == {}
    repo.agent_runs("echo '# more' >>calc.py; git commit -qam more")
    assert repo.receipt() == "donegate: 1 passed"


def test_a_branch_of_the_agents_own_is_its_work(repo):
    repo.prompt()
    repo.agent_runs(
        f"git checkout -qb new; {SPOIL.format('')}; git commit -qam x; git checkout -q -; git checkout -q -"
    )
    assert "old failure" not in repo.refusal()


@pytest.mark.parametrize("has_a_transcript", [True, False])
@pytest.mark.parametrize("enters", [True, False])
def test_a_worktree_that_the_agent_makes(repo, enters, has_a_transcript):
    repo.transcript = repo.transcript if has_a_transcript else None
    repo.prompt()
    repo.agent_runs(f"git worktree add -q ../side; {SPOIL.format('../side/')}; git -C ../side commit -qam x")
    where = {"cwd": str(repo.folder.with_name("side"))} if enters else {}
    assert "In ../side: " in (refusal := repo.refusal(**where))
    assert "old failure" not in refusal
    repo.receipt("GIVE UP: no.", **where)
    repo.prompt("Go on.", **where)
    repo.agent_runs("cp calc.py ../side/")
    assert repo.receipt("All tests pass.", **where).endswith(" 2 passed")


def test_a_claim_is_about_the_worktree_with_the_work(red):
    red.keep_a_transcript()
    red.prompt()
    red.agent_runs("git worktree add -q ../side; echo 'from operator import add' >../side/calc.py")
    assert red.receipt("All tests pass.") == "donegate: In ../side: 2 passed"


def test_the_worktrees_of_other_agents_are_left_alone(repo):
    repo.shell("git worktree add -q ../side")
    repo.prompt()
    repo.agent_runs("git worktree list; make --version || true")
    repo.shell(SPOIL.format("../side/"))
    assert repo.stop() == {}


def test_in_a_worktree_that_was_there_only_recent_changes_are_the_agents(repo):
    repo.shell(f"git worktree add -q ../side; {SPOIL.format('../side/')}")
    time.sleep(0.1)
    repo.prompt()
    repo.agent_runs("cd ../side; touch new.py; ./generate || true")
    assert "old failure" in repo.refusal()


def test_a_worktree_borrows_the_environment_and_settings_that_git_ignores(repo):
    repo.write({".gitignore": ".venv\ndonegate.toml\n"})
    repo.shell("git rm -q --cached donegate.toml; python3 -m venv --without-pip .venv")
    repo.settle('gate = ".venv/bin/python -m unittest"')
    repo.shell("git worktree add -q ../side")
    repo.prompt(cwd=str(side := repo.folder.with_name("side")))
    repo.agent_runs(SPOIL.format("../side/"))
    assert "test_adds" in repo.refusal(cwd=str(side))
    assert not (side / ".venv").exists()


def test_a_repository_without_a_commit(repo):
    repo.shell("rm -rf .git; git init -q")
    repo.prompt()
    repo.agent_runs(f"{SPOIL.format('')}; git add -A; git commit -qm first")
    assert "old failure" not in repo.refusal()


def test_a_fix_made_only_in_ignored_files_is_asked_about(repo):
    repo.write({".gitignore": "built.py\n", "built.py": "add = max\n", "calc.py": "from built import add\n"})
    repo.prompt()
    repo.agent_runs("echo 'from operator import add' >built.py")
    assert "built.py: the work changes only files that git ignores" in repo.refusal("All tests pass.")
