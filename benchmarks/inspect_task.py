"""The peer's side of `speed.py`: samples of one shell call and one check, with Inspect AI's mock model."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import sandbox

count, call, check = sys.argv[1:]


def reply(messages, *_):
    if messages[-1].role == "tool":
        output = ModelOutput.from_content("mockllm/model", "Done.")
    else:
        output = ModelOutput.for_tool_call("mockllm/model", "bash", {"command": call})
    output.usage = ModelUsage()  # or the mock would fetch a tokenizer to count with
    return output


@scorer(metrics=[accuracy()])
def checked():
    async def score(state, target):
        return Score(value=int((await sandbox().exec(["bash", "-c", check])).success))

    return score


samples = [Sample("Put the answer into answer.txt.", files={"answer.txt": "0\n"}) for _ in range(int(count))]
task = Task(samples, solver=[use_tools(bash()), generate()], scorer=checked(), sandbox="local")
[log] = eval(task, model=get_model("mockllm/model", custom_outputs=reply), display="none")
assert log.results.completed_samples == int(count)
assert log.results.scores[0].metrics["accuracy"].value == 1
