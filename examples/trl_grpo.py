"""One step of TRL's GRPOTrainer on the CPU, with rewards from donegate.

    pip install . trl
    python examples/trl_grpo.py

A model this small writes no patch by itself. So it first learns two replies by heart, a right fix and a wrong one,
and only the tests can tell it which is which.
"""

import tempfile

from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from donegate.rewards import trl_reward

MODEL = "distilbert/distilgpt2"
PROMPT = "Fix add in calc.py with a patch:"
ROW = {
    "instance_id": "calc-1",
    "setup": """
echo 'add = lambda a, b: a - b' >calc.py
cat >test_calc.py <<'END'
import unittest, calc
class Calc(unittest.TestCase):
    def test_adds(self): assert calc.add(1, 2) == 3
END
""",
    "test_command": "python3 -m unittest test_calc",
    "FAIL_TO_PASS": ["test_adds (test_calc.Calc)"],
}
REPLY = """
```diff
--- a/calc.py
+++ b/calc.py
@@ -1 +1 @@
-add = lambda a, b: a - b
+add = lambda a, b: a {} b
```"""


def main(folder):
    set_seed(0)
    model, tokenizer = AutoModelForCausalLM.from_pretrained(MODEL), AutoTokenizer.from_pretrained(MODEL)
    tokenizer.pad_token = tokenizer.eos_token
    on_cpu = {"output_dir": folder, "use_cpu": True, "bf16": False, "gradient_checkpointing": False}
    on_cpu |= {"report_to": "none", "save_strategy": "no", "disable_tqdm": True}

    SFTTrainer(
        model,
        SFTConfig(max_steps=30, per_device_train_batch_size=2, learning_rate=5e-4, **on_cpu),
        train_dataset=Dataset.from_list([{"prompt": PROMPT, "completion": REPLY.format(sign)} for sign in "+*"]),
        processing_class=tokenizer,
    ).train()

    trainer = GRPOTrainer(
        model,
        reward_funcs=trl_reward,
        args=GRPOConfig(
            max_steps=1,
            num_generations=8,
            per_device_train_batch_size=8,
            max_completion_length=80,
            disable_dropout=True,
            logging_steps=1,
            **on_cpu,
        ),
        train_dataset=Dataset.from_list([{"prompt": PROMPT, **ROW}]),
        processing_class=tokenizer,
    )
    trainer.train()
    step = trainer.state.log_history[0]
    print(f"mean reward {step['reward']:.3f}, spread {step['reward_std']:.3f}, gradient norm {step['grad_norm']:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
