import re
from pathlib import Path

from tests.rewards.support import remote

PAGE = Path(__file__).parents[2] / "docs" / "rewards.md"


def test_the_examples_work(with_bubblewrap):
    """They hold their own assertions."""
    examples = re.findall(r"^```python\n(.*?)^```$", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    names = {"open_sandbox": lambda row: remote()}
    exec(compile("\n".join(examples), "the examples", "exec"), names)
    assert names["resolved"]
