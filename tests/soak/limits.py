"""Awkward input at and past each limit, under a cap on memory and time: `limits.py [WORD…]`.

Each measurement is a process of its own. Words choose the cases whose names hold one.
"""

import json
import os
import re
import resource
import sys
import tempfile
import time
import traceback
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.fuzz_targets import NAMED_ERRORS
from support.limit_cases import BOUNDED, GROWING, PAST, patterns

MEMORY_CAP = 1_500_000_000
CPU_CAP = 12
SLOW_SECONDS = 6
QUICK_SECONDS = 2
# Ten times the input may cost this much more. Below the floors, a ratio is only noise.
GROWTH, FLOOR_SECONDS, FLOOR_MEGABYTES = 25, 0.02, 4


@dataclass
class Cost:
    seconds: float
    megabytes: float
    refusal: str = ""
    fault: str = ""


def measure(prepare, *arguments):
    """`prepare` makes the input and returns the work, which alone is timed."""
    ours, theirs = os.pipe()
    with tempfile.TemporaryDirectory(prefix="ralph-limits-") as folder:
        if not (child := os.fork()):
            try:
                with chdir(folder):
                    os.write(theirs, json.dumps(vars(capped(prepare, arguments))).encode())
            finally:
                os._exit(0)
        os.close(theirs)
        with os.fdopen(ours) as pipe:
            said = pipe.read()
        os.waitpid(child, 0)
    return Cost(**json.loads(said)) if said else Cost(CPU_CAP, 0, fault="it passed a cap")


def capped(prepare, arguments):
    os.environ["RALPH_HOME"] = str(Path("home").absolute())
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP, CPU_CAP))
    started, held, said = time.process_time(), peak(), {}
    try:
        work = prepare(*arguments)
        started, held = time.process_time(), peak()
        work()
    except NAMED_ERRORS as error:
        said = {"refusal": str(error)[:2000]}
    except Exception as error:
        said = {"fault": traceback.format_exception_only(error)[-1].strip()[:100]}
    return Cost(time.process_time() - started, peak() - held, **said)


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def growth_fault(prepare, size):
    small = measure(prepare, size // 10)
    large = small if small.fault else measure(prepare, size)
    steep = large.seconds > GROWTH * max(small.seconds, FLOOR_SECONDS) or (
        large.megabytes > GROWTH * max(small.megabytes, FLOOR_MEGABYTES)
    )
    fault = large.fault or ("steep" if steep else "slow" if large.seconds > SLOW_SECONDS else "")
    return f"{small.seconds:6.2f} s ->{large.seconds:6.2f} s {large.megabytes:5.0f} MB", fault


def bound_fault(prepare, size):
    cost = measure(prepare, size)
    fault = cost.fault or ("slow" if cost.seconds > SLOW_SECONDS else "")
    return f"  at most  {cost.seconds:6.2f} s {cost.megabytes:5.0f} MB", fault


def refusal_fault(prepare, words):
    cost = measure(prepare)
    fault = cost.fault or ("slow" if cost.seconds > QUICK_SECONDS else "")
    if not fault and not re.search(words, cost.refusal):
        fault = f"not refused for the limit: {cost.refusal[:80]}"
    return f"refused in {cost.seconds:6.2f} s {cost.megabytes:5.0f} MB", fault


if __name__ == "__main__":
    cases = [(f"past: {name}", refusal_fault, case) for name, case in PAST.items()]
    cases += [(f"growth: {name}", growth_fault, case) for name, case in GROWING.items()]
    cases += [(f"bound: {name}", bound_fault, case) for name, case in BOUNDED.items()]
    cases += [(f"pattern: {name}", growth_fault, case) for name, case in patterns().items()]
    faults = 0
    for name, check, case in cases:
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            figures, fault = check(*case)
            faults += bool(fault)
            print(f"{name:58}{figures}  {fault and f'FAULT: {fault}'}", flush=True)
    sys.exit(faults > 0)
