"""The soak and the benchmarks are run seldom, so a rename must not break them unseen."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# These import what only `make soak` or `make bench` installs.
NEED_AN_EXTRA = {"fuzz", "alternatives"}


@pytest.mark.parametrize("folder", ["tests/soak", "benchmarks"])
def test_every_script_can_be_imported(folder):
    names = {script.stem for script in (ROOT / folder).glob("*.py")} - NEED_AN_EXTRA
    command = [sys.executable, "-c", f"import {', '.join(sorted(names))}"]
    done = subprocess.run(command, cwd=ROOT / folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
