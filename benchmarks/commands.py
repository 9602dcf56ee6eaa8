"""Every command that reads a ledger, as a whole process, at three sizes."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time

from processes import RALPH, Cost, cost_of
from workloads import InstantClient, answer, drain, floor, seeded_ledger, standard_job

from ralph.application import public_key

SIZES = [int(size) for size in os.environ.get("BENCH_EVENTS", "1000,100000,1000000").split(",")]
EVENTS_PER_JOB = 5

QUICK = [
    "--help",
    "status",
    "jobs --limit 50",
    "show company-77",
    "events",
    "metrics",
    "checkpoint",
    "key show",
    "replay --job company-77 --quick",
]
_PASS = """echo '{"verdict": "pass", "summary": "Done."}'"""
_NOWHERE = "--provider openai --model none --base-url http://127.0.0.1:1"
# In this order, since some work on what an earlier one left.
LINEAR = [
    "audit",
    "replay",
    "replay --job company-77",
    "replay --source about",
    "report --out report.html",
    "events --raw",
    "export",
    "export --out results.jsonl",
    "verify results.jsonl --key ledger.vkey",
    "export --out results.csv",
    "init",
    "budget --max-calls 1000000000",
    "seed one.json",
    "review withdraw extra",
    "review retry extra",
    "enqueue --kind dossier_section --payload-file payload.json",
    "review withdraw company-9",
    "review revise company-9 --result result.json",
    "stop",
    f"run {_NOWHERE}",
    "resume",
    f"doctor {_NOWHERE}",
    f"loop Edit --agent-cmd 'date > edited' --verifier-cmd {shlex.quote(_PASS)} --check true",
    "replay --loop",
    "key rotate",
    "anchor --to anchors",
    "redact company-7 --reason benchmark --yes",
    "rebuild",
    "backup --out backup.db",
    "restore backup.db --db restored.db",
]
# The run finds the stop request, and the doctor finds no server.
EXITS = {"run": (3,), "doctor": (1,)}


def build(folder, events):
    with seeded_ledger(folder, map(standard_job, range(events // EVENTS_PER_JOB))) as ledger:
        started = time.perf_counter()
        drain(ledger, InstantClient())
        seconds = time.perf_counter() - started
        vkey = public_key(ledger).vkey
    job = standard_job(9)
    files = {
        "ledger.vkey": vkey,
        "one.json": json.dumps({"jobs": [job | {"ref": "extra"}]}),
        "payload.json": json.dumps(job["payload"]),
        "result.json": answer(job["kind"], json.dumps(job["payload"])),
        ".gitignore": "*\n!edited\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    subprocess.run(["git", "init", "-q", folder], check=True)
    return Cost(seconds, 0)


def cost_at(folder, line):
    """The best of a few tries for a quick read, and one try for the rest."""
    command = shlex.split(line)
    with (folder / "ledger.db").open("rb") as ledger:  # Cached, as the floor's file is.
        while ledger.read(1 << 24):
            pass
    exits, tries = EXITS.get(command[0], (0,)), 7 if line in QUICK else 1
    return min(cost_of([RALPH, *command], folder, exits) for _ in range(tries))


def measure(folder, _):
    bare = min(cost_of([sys.executable, "-c", ""], folder) for _ in range(9)).seconds
    rows = {line: [] for line in ["dispatch, in process", *QUICK, *LINEAR]}
    floors = {line: [] for line in rows}
    for events in SIZES:
        here = folder / str(events)
        for line, costs in rows.items():
            before = floor(folder, passes=1)
            costs.append(cost_at(here, line) if here.exists() else build(here, events))
            floors[line].append((before + floor(folder, passes=1)) / 2)
        shutil.rmtree(here)
    print(f"  A bare interpreter takes {bare * 1000:.0f} ms. Growth is in time per event, over F.")
    print(f"  {'events':30}" + "".join(f"{size:>17,}" for size in SIZES))
    for line, costs in rows.items():
        figures = "".join(f"{seconds:8.2f} s {megabytes:3.0f} MB" for seconds, megabytes in costs)
        each = [c.seconds * f / n for c, f, n in zip(costs, floors[line], SIZES, strict=True)]
        if line in QUICK:
            verdict = f"{(costs[-1].seconds - bare) * 1000:.0f} ms over a bare interpreter"
        else:
            verdict = f"F/{each[-1]:.1f} an event, growth {each[-1] / each[-2:][0] - 1:+.0%}"
        print(f"  {line[:30]:30}{figures}   {verdict}")
