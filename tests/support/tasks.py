"""A small task with a real bug, for tests to vary."""

CALC = {
    "workspace/calc.py": "def add(a, b):\n    return a - b\n",
    "workspace/test_calc.py": (
        "import unittest, calc\n"
        "class T(unittest.TestCase):\n"
        "    def test_adds(self): self.assertEqual(calc.add(1, 2), 3)\n"
    ),
    "solution.sh": "echo 'def add(a, b): return a + b' >calc.py\n",
    "eval.toml": 'instruction = "Fix add."\ngate = ["python3 -m unittest"]\n',
}
FIX = CALC["solution.sh"].strip()


def calc(*settings):
    """The task, with these lines in place of its checks."""
    return CALC | {"eval.toml": "\n".join(['instruction = "Fix add."', *settings]) + "\n"}
