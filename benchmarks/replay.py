"""Replay, report and rebuild at 100,000 and 1,000,000 events, each as a whole process."""

from export import cost_of
from workloads import InstantClient, drain, seeded_ledger, standard_job

EVENTS_PER_JOB = 5
SIZES = (20_000, 200_000)


def measure(folder, floor):
    for jobs in SIZES:
        place = folder / str(jobs)
        place.mkdir()
        with seeded_ledger(place, [standard_job(number) for number in range(jobs)]) as ledger:
            drain(ledger, InstantClient(), concurrency=256)
        print_costs(place, jobs)


def print_costs(place, jobs):
    events = jobs * EVENTS_PER_JOB
    print(f"  {events:,} events; CPU time and peak memory")
    for command in (
        f"replay --job company-{jobs // 2}",
        f"replay --job company-{jobs // 2} --whole-log",
        "replay",
        "replay --source about",
        "report --out report.html",
        "rebuild",
    ):
        seconds, megabytes = cost_of(place, *command.split())
        each = f"{seconds / events * 1e6:5.1f} us/event"
        print(f"    {command:<41}{seconds:7.2f} s {each} {megabytes:5.0f} MB", flush=True)
