"""The examples for people who build desktop agents, as far as they need no guest."""

from tests.support.manual import commands_in, examples

GUIDE = "docs/guides/desktop.md"


def test_the_guide(cli, write):
    write({"my_agent.py": examples(GUIDE, "python")})
    runs = [cli(*words) for words in commands_in(GUIDE) if words[0] != "live"]
    assert [done.returncode for done in runs] == [0, 0, 0]
    printed = iter("".join(done.stderr + done.stdout for done in runs).splitlines())
    assert [line for line in examples(GUIDE, "text").splitlines() if line and line not in printed] == []
