"""Seeding 10,000 standard jobs: `ralph seed` as a whole process, and the Python API."""

import json
import time

from processes import RALPH, cost_of
from workloads import seeded_ledger, standard_job

JOBS = 10_000
TRIES = 4


def measure(folder, floor):
    jobs = [standard_job(number) for number in range(JOBS)]
    (folder / "jobs.json").write_text(json.dumps({"jobs": jobs}))
    (folder / "jobs.jsonl").write_text("\n".join(map(json.dumps, jobs)))
    (folder / "jobs.csv").write_text("\n".join(["Name", *(job["ref"] for job in jobs)]))
    for job in jobs:
        pages = folder / "pages" / job["ref"]
        pages.mkdir(parents=True)
        (pages / "about.txt").write_text(job["payload"]["evidence"][0]["excerpt"])

    def by_command(file, *options):
        for attempt in range(TRIES):
            command = [RALPH, "seed", file, *options]
            yield cost_of(command, folder, RALPH_DB=f"{file}.{attempt}.db").seconds

    def by_api():
        for attempt in range(TRIES):
            started = time.perf_counter()
            seeded_ledger(folder / str(attempt), jobs).close()
            yield time.perf_counter() - started

    ways = {
        "ralph seed jobs.json": by_command("jobs.json"),
        "ralph seed jobs.jsonl": by_command("jobs.jsonl"),
        "ralph seed jobs.csv": by_command("jobs.csv", "--task", "Who?", "--sources", "pages"),
        "seed() in Python": by_api(),
    }
    for name, tries in ways.items():
        seconds = min(tries)
        print(f"  {name:28}{seconds:6.2f} s   F/{floor * seconds / JOBS:.0f}", flush=True)
