"""The user's own agent, named as `python:MODULE:NAME`."""

import importlib
import os
import sys

from donegate.agents.protocol import Agent
from donegate.errors import InputError


def import_agent(reference: str) -> Agent:
    """NAME is an agent, or a class or function that makes one without arguments."""
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise InputError(f"--agent python:{reference}: expected python:MODULE:NAME, as in python:my_agent:Agent")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = getattr(importlib.import_module(module.removesuffix(".py").replace("/", ".")), name)
        is_maker = isinstance(found, type) or (callable(found) and not hasattr(found, "start"))
        agent: Agent = found() if is_maker else found
    except Exception as error:
        raise InputError(f"--agent python:{reference}: {type(error).__name__}: {error}") from None
    if not callable(getattr(agent, "start", None)):
        raise InputError(f"--agent python:{reference}: {name} has no method start(environment)")
    return agent
