"""Things from outside the repository. A test skips without them, except in CI, where it fails."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ("cli", "application", "adapters", "projections", "domain", "prompts")


def missing(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def shared(relative):
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        missing(f"the outside test data {relative}")
    return path


def program(name):
    return shutil.which(name) or missing(f"the program {name}")
