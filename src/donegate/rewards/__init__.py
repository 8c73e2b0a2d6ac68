"""Rewards for training on dataset rows. Importing this loads the standard library alone."""

from donegate.rewards.grader import Grader
from donegate.rewards.scripts import make_patch_script, make_prepare_script
from donegate.rewards.spec import SWEBenchRewardSpec

__all__ = [
    "Grader",
    "SWEBenchRewardSpec",
    "make_patch_script",
    "make_prepare_script",
    "slime_reward",
    "trl_reward",
    "verl_reward",
]

slime_reward = Grader().slime
trl_reward = Grader().trl
verl_reward = Grader().verl
