"""Fuzz the parsers with atheris, one after another: `fuzz.py SECONDS [TARGET…]`.

A fault does not end the run. Its first input and its traceback are kept in a folder that is named.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from random import Random

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))

SLOW_SECONDS = 10


def fuzz_here(name, seconds):
    """libFuzzer ends the process, so each target gets one of its own."""
    with atheris.instrument_imports(include=["ralph"], enable_loader_override=False):
        from support.fuzz_targets import TARGETS, mutated
    target = TARGETS[name]()
    Path("corpus").mkdir()
    for index, seed in enumerate(target.seeds):
        Path("corpus", str(index)).write_bytes(seed)

    def feed(data):
        try:
            target.feed(data)
        except Exception as error:
            keep(error, data)

    def mutate(data, max_size, chance):
        random = Random(chance)
        if random.random() < 0.5:
            return atheris.Mutate(data, max_size)
        return mutated(data, random)[:max_size]

    flags = [f"-max_total_time={seconds}", f"-timeout={SLOW_SECONDS}", "-max_len=40000"]
    flags += ["-print_final_stats=1", "-artifact_prefix=fault-"]
    atheris.Setup([sys.argv[0], "corpus", *flags], feed, custom_mutator=mutate)
    atheris.Fuzz()


def keep(error, data):
    frame = traceback.extract_tb(error.__traceback__)[-1]
    file = Path(f"fault-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}")
    if not file.exists():
        file.write_bytes(data)
        Path(f"traceback-{file}").write_text("".join(traceback.format_exception(error)))


def holds(name, seconds):
    folder = Path(tempfile.mkdtemp(prefix=f"ralph-fuzz-{name}-"))
    env = {key: value for key, value in os.environ.items() if not key.startswith("RALPH_")}
    ran = subprocess.run(
        [sys.executable, Path(__file__).resolve(), "--here", name, seconds],
        cwd=folder,
        env=env | {"RALPH_HOME": str(folder / "home")},
        capture_output=True,
    )
    (folder / "log").write_bytes(ran.stderr)
    runs = re.findall(rb"number_of_executed_units: (\d+)", ran.stderr) or [0]
    edges = re.findall(rb" cov: (\d+)", ran.stderr) or [0]
    faults = len(list(folder.glob("fault-*")))
    held = not faults and not ran.returncode
    found = "no fault" if held else f"{faults} faults, exit {ran.returncode}: see {folder}"
    print(f"{name:20}{int(runs[-1]):>11,} inputs{int(edges[-1]):>6,} edges  {found}", flush=True)
    if held:
        shutil.rmtree(folder)
    return held


if __name__ == "__main__":
    if sys.argv[1] == "--here":
        fuzz_here(*sys.argv[2:])
    from support.fuzz_targets import TARGETS

    seconds, *names = sys.argv[1:]
    sys.exit([holds(name, seconds) for name in names or TARGETS].count(False) > 0)
