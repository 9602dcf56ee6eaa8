"""`ralph seed` on 10,000 standard jobs, as a whole process."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from workloads import standard_job

JOBS = 10_000
TARGET = 133


def measure(folder, floor):
    folder = Path(folder) / "seeding"
    folder.mkdir()
    jobs = [standard_job(number) for number in range(JOBS)]
    (folder / "jobs.json").write_text(json.dumps({"jobs": jobs}))
    (folder / "jobs.jsonl").write_text("\n".join(map(json.dumps, jobs)))
    (folder / "jobs.csv").write_text("\n".join(["Name", *(job["ref"] for job in jobs)]))
    for job in jobs:
        pages = folder / "pages" / job["ref"]
        pages.mkdir(parents=True)
        (pages / "about.txt").write_text(job["payload"]["evidence"][0]["excerpt"])
    sheet = ["jobs.csv", "--task", "Who runs {Name}?", "--sources", "pages"]
    for arguments in (["jobs.json"], ["jobs.jsonl"], sheet):
        wall, cpu = min(_seed(folder, arguments, attempt) for attempt in range(4))
        print(
            f"seed {arguments[0]:<10} {wall:5.2f} s, F/{floor * wall / JOBS:.0f}; "
            f"CPU {cpu:5.2f} s, F/{floor * cpu / JOBS:.0f}; the target for JSON is F/{TARGET}"
        )


def _seed(folder, arguments, attempt):
    command = [Path(sys.executable).with_name("ralph"), "seed", *arguments]
    env = os.environ | {"RALPH_HOME": "home", "RALPH_DB": f"{arguments[0]}.{attempt}.db"}
    # An installed package has its bytecode, so the first attempt writes it for the others.
    env |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": "bytecode"}
    started, used = time.perf_counter(), _children_cpu()
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - started, _children_cpu() - used


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
