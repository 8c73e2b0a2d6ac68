"""What tests share: the way to skip, and stand-ins for the model."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def require(available, reason):
    """Skip for want of a program or of data. CI has everything, so there it fails instead."""
    if not available:
        if os.environ.get("CI"):
            pytest.fail(f"CI may not skip: {reason}", pytrace=False)
        pytest.skip(reason, allow_module_level=True)


def program(name):
    path = shutil.which(name)
    require(path, f"{name} is not installed")
    return path


def shared(relative):
    """A path in the test data that lies beside the checkout."""
    path = ROOT.parent / "shared" / relative
    require(path.exists(), f"../shared/{relative} is not there")
    return path
