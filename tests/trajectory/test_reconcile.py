import pytest

import donegate
from tests.support.tasks import CALC, FIX

TEST = "python3 -m unittest"
SNEAKY = {"workspace/tool.py": "open('calc.py', 'a').write('# more')", "workspace/look.py": "print(1)"}


@pytest.mark.parametrize(
    ("commands", "edits"),
    [
        (["sed -i.bak s/absent/x/ calc.py; rm calc.py.bak", "echo x >$HOME/elsewhere"], {}),
        (["python3 tool.py", "sleep 0.1", TEST, "python3 look.py"], {1: ["calc.py"]}),
        ([f"{TEST}; python3 -m zipfile -c x.zip calc.py; python3 -m zipfile -e x.zip dist; rm x.zip"], {}),
        ([FIX, TEST, "python3 tool.py"], {1: ["calc.py"], 3: ["calc.py"]}),
        ([f"{FIX}; sleep 0.1", TEST, "python3 look.py"], {1: ["calc.py"]}),
        (['f=calc.py; echo >>"$(echo $f)"'], {1: ["calc.py"]}),
    ],
)
def test_edits_are_those_that_really_happened(write, script, attempt, commands, edits):
    [task], seen = donegate.load_tasks(write(CALC | SNEAKY, "task")), []
    attempt(task.expecting(seen.append), script((commands, "Done.")))
    assert {number: call.paths for number, call in enumerate(seen[0].calls, 1) if call.kind == "edit"} == edits
