"""Every command as a whole process, at three sizes: wall time, and the peak memory of its tree."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from workloads import InstantClient, drain, seeded_ledger, standard_job

SIZES = [int(size) for size in os.environ.get("BENCH_EVENTS", "1000,100000,1000000").split(",")]
EVENTS_PER_JOB = 5
RALPH = str(Path(sys.executable).with_name("ralph"))

QUICK = [
    "--help",
    "status",
    "jobs --limit 50",
    "show company-77",
    "events",
    "metrics",
    "checkpoint",
]
QUICK += ["key show", "replay --job company-77"]
LINEAR = [
    "audit",
    "replay",
    "replay --source about",
    "report --out report.html",
    "events --raw",
    "export",
    "export --out results.jsonl",
    "verify results.jsonl --key ledger.vkey",
    "budget --max-calls 1000000000",
    "seed one.json",
    "review withdraw extra",
    "run --provider openai --model none --base-url http://127.0.0.1:1",
    "key rotate",
    "anchor --to anchors",
    "redact company-7 --reason benchmark --yes",
    "rebuild",
    "backup --out backup.db",
    "restore backup.db --db restored.db",
]


def once(command, folder):
    """Seconds, and megabytes."""
    # An installed package has its bytecode, whatever this shell says.
    env = os.environ | {
        "RALPH_HOME": "home",
        "RALPH_DB": "ledger.db",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    peaks, done = {}, threading.Event()
    started = time.perf_counter()
    process = psutil.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=-1)

    def watch():
        while not done.wait(0.25):
            with suppress(psutil.Error):
                family = [process, *process.children()]
                peaks[time.monotonic()] = sum(each.memory_info().rss for each in family)

    threading.Thread(target=watch).start()
    errors = process.communicate()[1]
    seconds = time.perf_counter() - started
    done.set()
    if process.returncode:
        raise SystemExit(f"{command[1:]} failed: {errors.decode()}")
    return seconds, max(peaks.values(), default=0) / 1e6


def build(folder, events):
    with seeded_ledger(folder, map(standard_job, range(events // EVENTS_PER_JOB))) as ledger:
        started = time.perf_counter()
        drain(ledger, InstantClient())
        seconds = time.perf_counter() - started
    (vkey,) = folder.glob("home/ledgers/*/*.vkey")
    (folder / "ledger.vkey").write_bytes(vkey.read_bytes())
    (folder / "one.json").write_text(json.dumps({"jobs": [standard_job(0) | {"ref": "extra"}]}))
    return seconds


def measure(folder, floor):
    bare = min(once([sys.executable, "-c", ""], folder)[0] for _ in range(9))
    rows = {name: [] for name in ["dispatch, in process", *QUICK, *LINEAR]}
    for events in SIZES:
        here = folder / str(events)
        rows["dispatch, in process"].append((build(here, events), 0))
        for name in QUICK + LINEAR:
            tries = 7 if name in QUICK else 1
            rows[name].append(min(once([RALPH, *name.split()], here) for _ in range(tries)))
    print(f"  A bare interpreter takes {bare * 1000:.0f} ms. Growth is in the time per event.")
    print(f"  {'events':30}" + "".join(f"{size:>12,}" for size in SIZES) + "    memory  growth")
    for name, results in rows.items():
        (before, _), (seconds, megabytes) = [results[0], *results][-2:]
        line = f"  {name[:30]:30}" + "".join(f"{taken:10.2f} s" for taken, _ in results)
        if name in QUICK:
            line += f"    {(seconds - bare) * 1000:.0f} ms over a bare interpreter"
        else:
            growth = seconds / before * [SIZES[0], *SIZES][-2] / SIZES[-1] - 1
            line += f"{megabytes:7.0f} MB" if megabytes else " " * 10
            line += f"{growth:+8.0%}  F/{floor * seconds / SIZES[-1]:.1f} an event"
        print(line)
