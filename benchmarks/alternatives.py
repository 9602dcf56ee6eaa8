"""Ralph beside DBOS on SQLite and stock eventsourcing, each as durable as Ralph, in one run."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from dbos import DBOS
from dispatch import rate
from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from workloads import InstantClient, answer, drain, seeded_ledger, standard_job

from ralph.application import audit
from ralph.domain.jsontext import canonical

JOBS = 10_000
DBOS_JOBS = 1_000


def reply_to(payload):
    return answer("dossier_section", canonical(payload))


def dbos_rates(folder):
    """One-step workflows, which store their input and output and check nothing. WAL is its best."""
    path = folder / "dbos.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode=WAL")
    settings = {"name": "bench", "system_database_url": f"sqlite:///{path}", "log_level": "ERROR"}
    DBOS(config=settings)
    call = DBOS.step()(reply_to)

    @DBOS.workflow()
    def job(payload):
        return call(payload)

    DBOS.launch()
    payloads = [standard_job(number)["payload"] for number in range(DBOS_JOBS)]
    try:
        for threads in (1, 2, 8):
            with ThreadPoolExecutor(threads) as pool:
                yield threads, rate(DBOS_JOBS, lambda pool=pool: list(pool.map(job, payloads)))
    finally:
        DBOS.destroy()


class StockJob(Aggregate):
    """The same five events, with no chain, signature, rule or projection."""

    def __init__(self, payload):
        self.payload = payload

    @event
    def claim(self): ...

    @event
    def reserve(self, input_chars): ...

    @event
    def finish(self, reply): ...

    @event
    def commit(self, result):
        self.result = result


def stock_rates(folder):
    settings = {"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": f"{folder}/stock.db"}
    application = Application(env=settings)
    jobs = [StockJob(standard_job(number)["payload"]) for number in range(JOBS)]
    application.save(*jobs)

    def dispatch():
        """Eight at a time, in one commit that ends the last eight and reserves the next."""
        finished = []
        for start in range(0, JOBS + 8, 8):
            claimed = jobs[start : start + 8]
            for job in claimed:
                job.claim()
                job.reserve(3000)
            application.save(*finished, *claimed)
            for job in claimed:
                job.finish(reply := reply_to(job.payload))
                job.commit(reply)
            finished = claimed

    def replay():
        states, start = {}, 1
        while page := application.recorder.select_notifications(start, 2000):
            for change in map(application.mapper.to_domain_event, page):
                states[change.originator_id] = change.mutate(states.get(change.originator_id))
            start = page[-1].id + 1

    return rate(JOBS, dispatch), rate(5 * JOBS, replay)


def measure(folder, floor):
    with seeded_ledger(folder, map(standard_job, range(JOBS))) as ledger:
        jobs = rate(JOBS, lambda: drain(ledger, InstantClient()))
    events = rate(5 * JOBS, lambda: audit(ledger))

    def row(name, theirs, unit, ours):
        ratios = f"F/{floor / theirs:<7.1f} Ralph is {ours / theirs:.1f} times this"
        print(f"  {name:38}{theirs:9,.0f} {unit:9} {ratios}", flush=True)

    row("Ralph, dispatch at concurrency 8", jobs, "jobs/s", jobs)
    for threads, theirs in dbos_rates(folder):
        row(f"DBOS, {threads} at a time", theirs, "jobs/s", jobs)
    stock_jobs, stock_events = stock_rates(folder)
    row("stock eventsourcing, no checks", stock_jobs, "jobs/s", jobs)
    row("Ralph, full audit", events, "events/s", events)
    row("stock eventsourcing replay, no checks", stock_events, "events/s", events)
