"""The pages of the manual, and the examples on them."""

import re
import shlex
from types import SimpleNamespace

from tests.support import ROOT

PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]}


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```$", PAGES[page], re.MULTILINE | re.DOTALL)
    assert found
    return "\n".join(found)


def executed(page, **names):
    exec(compile(examples(page, "python"), page, "exec"), names)
    return SimpleNamespace(**names)


def commands_in(page):
    blocks = "\n".join(re.findall(r"^```sh\n(.*?)^```$", PAGES[page], re.MULTILINE | re.DOTALL))
    lines = [shlex.split(line, comments=True) for line in blocks.replace("\\\n", " ").splitlines()]
    return [words[1:] for words in lines if words[:1] == ["donegate"] and not any("[" in word for word in words)]
