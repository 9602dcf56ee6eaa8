"""Run `ralph` as a whole process, and take its wall time and peak memory."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

RALPH = str(Path(sys.executable).with_name("ralph"))
# A child's peak starts from its parent's, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(code, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The largest process's peak, or that of them all together, sampled, if it is more."""


def cost_of(command, folder, exits=(0,), **variables):
    # An installed package has its bytecode, whatever this shell says.
    ours = {"RALPH_HOME": "home", "RALPH_DB": "ledger.db", "PYTHONDONTWRITEBYTECODE": ""}
    meter = psutil.Popen(
        [sys.executable, "-S", "-c", _METER, *command],
        cwd=folder,
        env=os.environ | ours | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    together, done = [], threading.Event()

    def watch():
        while not done.wait(0.25):
            with suppress(psutil.Error):
                family = meter.children(recursive=True)
                together.append(sum(each.memory_info().rss for each in family))

    threading.Thread(target=watch).start()
    figures, errors = meter.communicate()
    done.set()
    code, seconds, largest = figures.split()
    if int(code) not in exits:
        raise SystemExit(f"{command[1:]} exited {int(code)}: {errors.decode()}")
    return Cost(float(seconds), max([int(largest) * _MAXRSS_BYTES, *together]) / 1e6)
