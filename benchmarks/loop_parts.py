"""What Ralph itself spends around an agent or a check, in a repository of 5,000 files."""

import resource
import statistics
import subprocess
import time

from ralph.adapters.loop.agents import Call, CommandAgent
from ralph.adapters.loop.checks import run_checks
from ralph.adapters.loop.descendants import end_marked, new_marker
from ralph.adapters.loop.git import WorkTree, begin
from ralph.adapters.loop.processes import Runner
from ralph.domain.loop.terms import Role

FILES = 5_000


def make_repository(root):
    for number in range(FILES):
        file = root / f"package{number // 50}" / f"module{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"value = {number}\n" * 150)
    identity = "-c user.name=Benchmark -c user.email=benchmark@example.com"
    script = f"git init -q && git add -A && git {identity} commit -qm start"
    subprocess.run(script, shell=True, cwd=root, check=True)
    time.sleep(1.1)  # git rereads every file that is as new as its index.


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def row(name, action, times=9):
    taken, cpu_before = [], cpu_seconds()
    for number in range(times):
        started = time.perf_counter()
        action(number)
        taken.append(time.perf_counter() - started)
    wall, cpu = statistics.median(taken), (cpu_seconds() - cpu_before) / times
    print(f"{name:<50}{wall * 1000:6.0f} ms{cpu * 1000:6.0f} ms of CPU", flush=True)


def measure(folder, floor):
    root = folder.resolve() / "repository"
    make_repository(root)
    work, runner = begin(root, "loop"), Runner(root, new_marker())
    start, snapshots = work.baseline.tree, []

    def agent_phase(number):
        CommandAgent("echo edit >> package0/module0.py").run(runner, Call(Role.FIXER, "", 60))
        snapshots.append(tree := work.snapshot())
        work.keep(tree, f"{number}-fixing")
        work.diff(start, tree)

    def verifying_phase(_):
        tree = run_checks(work, runner, ["true"], snapshots[-1], timeout=60).tree
        work.changes(start, tree), work.hidden(), work.diff(start, tree)
        CommandAgent("true").run(runner, Call(Role.VERIFIER, "", 60))
        work.snapshot()

    row("start (once)", lambda number: begin(root, f"start{number}"), times=3)
    row("resume (once)", lambda _: WorkTree(root, work.baseline), times=3)
    row("snapshot", lambda _: work.snapshot())
    row("search for leftover processes", lambda _: end_marked(runner.marker))
    row("run a command and clean up", lambda _: runner.run(["true"], timeout=60))
    row("executing or fixing: agent, snapshot, ref, diff", agent_phase)
    row("verifying: one check, diff, verifier, snapshots", verifying_phase)
