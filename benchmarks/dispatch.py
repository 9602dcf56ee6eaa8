"""Dispatch in process and over HTTP, then an audit of what it wrote."""

import subprocess
import sys
import time

import slow_server
from workloads import InstantClient, drain, seeded_ledger, standard_job

from ralph.application import audit

JOBS = 20_000
HTTP_JOBS = 6_400
HTTP_CONCURRENCY = 64


def rate(count, work):
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


def measure(folder, floor):
    with seeded_ledger(folder / "plain", map(standard_job, range(JOBS))) as ledger:
        jobs = rate(JOBS, lambda: drain(ledger, InstantClient()))
    print(f"  in process, concurrency 8   {jobs:9,.0f} jobs/s    F/{floor / jobs:.0f}")
    findings = audit(ledger)
    if not findings.clean:
        raise SystemExit(f"the audit failed: {findings.violations[0]}")
    events = rate(findings.events, lambda: audit(ledger))
    print(f"  audit                       {events:9,.0f} events/s  F/{floor / events:.1f}")
    print(f"  on disk                     {ledger.path.stat().st_size / JOBS:9,.0f} bytes a job")

    with subprocess.Popen([sys.executable, slow_server.__file__], stdout=subprocess.PIPE) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}"
            endpoint = {"provider": "openai", "base_url": url, "api_key_env": "", "model": "slow"}
            with seeded_ledger(folder / "http", map(standard_job, range(HTTP_JOBS))) as ledger:
                calls = rate(HTTP_JOBS, lambda: drain(ledger, None, HTTP_CONCURRENCY, **endpoint))
        finally:
            server.terminate()
    share = calls / (HTTP_CONCURRENCY / slow_server.LATENCY)
    print(f"  HTTP, 200 ms, concurrency 64{calls:9,.0f} calls/s   {share:.0%} of the ceiling")
