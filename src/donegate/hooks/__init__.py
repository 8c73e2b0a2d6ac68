"""The gate inside the agent that people use every day.

`run`, `agents`, `session`, `memory` and `tree` are loaded at every prompt and every stop. They keep to the cheapest
parts of the standard library, and leave the rest to `review`, which is loaded only when there is something to check.
"""

SETTINGS_FILE = "donegate.toml"
BASELINE_FILE = "donegate-baseline.json"
