"""Dispatch in process and over HTTP, then an audit of what it wrote."""

import subprocess
import sys
import time

import slow_server
from workloads import InstantClient, drain, floor, seeded_ledger, standard_job

from ralph.application import audit

JOBS = 20_000
HTTP_JOBS = 6_400
HTTP_CONCURRENCY = 64


def rate(count, work):
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


def against_floor(folder, count, work):
    """The rate, and F over it. The machine's speed drifts, so F is taken just before and after."""
    before = floor(folder)
    each_second = rate(count, work)
    return (before + floor(folder)) / 2 / each_second, each_second


def one_round(folder):
    with seeded_ledger(folder, map(standard_job, range(JOBS))) as ledger:
        dispatch = against_floor(folder, JOBS, lambda: drain(ledger, InstantClient()))
    findings = []
    auditing = against_floor(folder, 5 * JOBS, lambda: findings.append(audit(ledger)))
    if not findings[0].clean:
        raise SystemExit(f"the audit failed: {findings[0].violations[0]}")
    return dispatch, auditing, ledger.path.stat().st_size / JOBS


def print_median(name, unit, rounds):
    best, (ratio, each_second), worst = sorted(rounds)
    spread = f"F/{ratio:.1f}, from F/{best[0]:.1f} to F/{worst[0]:.1f}"
    print(f"  {name:28}{each_second:9,.0f} {unit:9} {spread}")


def measure(folder, _):
    dispatch, auditing, sizes = zip(*(one_round(folder / str(n)) for n in range(3)), strict=True)
    print_median("in process, concurrency 8", "jobs/s", dispatch)
    print_median("audit", "events/s", auditing)
    print(f"  on disk                     {sizes[0]:9,.0f} bytes a job", flush=True)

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
