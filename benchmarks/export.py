"""Export and verify beside the audit: CPU time and peak memory of the whole process."""

import os
import subprocess
import sys
from pathlib import Path

from workloads import InstantClient, drain, seeded_ledger, standard_job

from ralph.application import public_key

RALPH = Path(sys.executable).with_name("ralph")
SIZES = (10_000, 100_000)
# A child's peak starts from its parent's, so a small process stands between.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def cost_of(folder, *arguments):
    """Seconds and megabytes."""
    command = [sys.executable, "-c", _METER, RALPH, "--db", "ledger.db", *arguments]
    environment = os.environ | {"RALPH_HOME": str(folder / "home")}
    seconds, peak = subprocess.check_output(command, cwd=folder, env=environment).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def measure(folder, floor):
    for size in SIZES:
        place = folder / str(size)
        place.mkdir()
        with seeded_ledger(place, [standard_job(number) for number in range(size)]) as ledger:
            drain(ledger, InstantClient())
            key = public_key(ledger).vkey
        costs = {
            "audit": cost_of(place, "audit"),
            "export to stdout": cost_of(place, "export"),
            "export --out": cost_of(place, "export", "--out", "results.jsonl"),
            "verify": cost_of(place, "verify", "results.jsonl", "--key", key),
        }
        each = (place / "results.jsonl").stat().st_size / size
        print(f"  {size:,} results, {each:,.0f} bytes each")
        for name, (seconds, megabytes) in costs.items():
            ratio = seconds / costs["audit"][0]
            print(f"    {name:<17}{seconds:7.2f} s {ratio:5.2f} x audit {megabytes:5.0f} MB")
