"""Ralph's own overhead in a whole loop: the agents and the check are the shell's built-ins."""

import subprocess
import time

from loop_parts import FILES, cpu_seconds, make_repository

from ralph.application import Ledger, audit, status
from ralph.application.loop.running import run_loop

PHASES_AN_ITERATION = 4
# Each verdict differs, so that the loop does not stall. Every verifying phase runs the verifier.
VERIFIER = """echo '{"verdict": "fail", "summary": "try '$$'"}'"""


def overhead(name, root, iterations):
    """From the first agent on, so the one-off snapshot and survey are shown apart."""
    marks = {}

    def mark(progress):
        marks.setdefault(progress.iteration, (time.perf_counter(), cpu_seconds()))

    with Ledger(root / ".git/ledger.db", home=root / ".git/keys") as ledger:
        begun = time.perf_counter()
        summary = run_loop(
            ledger,
            "Keep editing",
            agent_cmd="echo $$ >> edited.txt",
            verifier_cmd=VERIFIER,
            checks=["true"],
            max_iterations=iterations,
            folder=root,
            on_progress=mark,
        )
        assert summary["cause"] == "max_iterations", summary
        tenth = max(iterations // 10, 1)
        spans = {"": (1, iterations), ", the last tenth": (iterations - tenth, iterations)}
        print(f"{name}: {marks[1][0] - begun:.2f} s to the first agent")
        for label, (first, last) in spans.items():
            phases = (last - first) * PHASES_AN_ITERATION
            wall, cpu = (marks[last][clock] - marks[first][clock] for clock in (0, 1))
            row(f"a phase{label}", wall / phases, cpu / phases)
        for read in (status, audit):
            wall, cpu = time.perf_counter(), cpu_seconds()
            read(ledger)
            row(read.__name__, time.perf_counter() - wall, cpu_seconds() - cpu)
    print(f"  ledger: {ledger.path.stat().st_size / 1e6:.1f} MB", flush=True)


def row(name, wall, cpu):
    print(f"  {name:<30}{wall * 1000:6.0f} ms{cpu * 1000:6.0f} ms of CPU", flush=True)


def measure(folder, floor):
    large, small = folder.resolve() / "large", folder.resolve() / "small"
    make_repository(large)
    overhead(f"{FILES:,} files, 80 phases", large, 20)
    subprocess.run(["git", "init", "-q", small], check=True)
    overhead("1 file, 1,000 phases", small, 250)
