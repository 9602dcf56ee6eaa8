"""Dispatch in process and over HTTP, then an audit of what it wrote."""

import subprocess
import sys
import time

import slow_server
from processes import RALPH, cost_of
from workloads import UNLIMITED, InstantClient, drain, floor, seeded_ledger, standard_job

from ralph.application import audit

ROUNDS = 5
JOBS = 20_000
HTTP_JOBS = 12_800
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


def require_clean(ledger):
    if violations := audit(ledger).violations:
        raise SystemExit(f"the audit failed: {violations[0]}")


def one_round(folder):
    with seeded_ledger(folder, map(standard_job, range(JOBS))) as ledger:
        dispatch = against_floor(folder, JOBS, lambda: drain(ledger, InstantClient()))
    by_api = against_floor(folder, 5 * JOBS, lambda: require_clean(ledger))
    by_command = against_floor(folder, 5 * JOBS, lambda: cost_of([RALPH, "audit"], folder))
    return dispatch, by_api, by_command, ledger.path.stat().st_size / JOBS


def print_median(name, unit, rounds):
    rounds = sorted(rounds)
    ratio, each_second = rounds[len(rounds) // 2]
    spread = f"F/{ratio:.1f}, from F/{rounds[0][0]:.1f} to F/{rounds[-1][0]:.1f}"
    print(f"  {name:38}{each_second:9,.0f} {unit:9} {spread}")


def over_http(folder, url):
    endpoint = {"provider": "openai", "base_url": url, "api_key_env": "", "model": "slow"}
    with seeded_ledger(folder / "api", map(standard_job, range(HTTP_JOBS))) as ledger:
        yield "run()", rate(HTTP_JOBS, lambda: drain(ledger, None, HTTP_CONCURRENCY, **endpoint))
    seeded_ledger(folder / "command", map(standard_job, range(HTTP_JOBS))).close()
    limits = {"concurrency": HTTP_CONCURRENCY, "max_calls": UNLIMITED, "max_input_chars": UNLIMITED}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (endpoint | limits).items()]
    yield "ralph run", HTTP_JOBS / cost_of([RALPH, "run", *flags], folder / "command").seconds


def measure(folder, _):
    rounds = (one_round(folder / str(number)) for number in range(ROUNDS))
    dispatch, by_api, by_command, sizes = zip(*rounds, strict=True)
    print_median("run() in process, concurrency 8", "jobs/s", dispatch)
    print_median("audit(), 100,000 events", "events/s", by_api)
    print_median("ralph audit, 100,000 events", "events/s", by_command)
    print(f"  {'on disk':38}{sizes[0]:9,.0f} bytes a job", flush=True)

    with subprocess.Popen([sys.executable, slow_server.__file__], stdout=subprocess.PIPE) as server:
        try:
            for way, calls in over_http(
                folder, f"http://127.0.0.1:{int(server.stdout.readline())}"
            ):
                name = f"{way}, 200 ms, concurrency {HTTP_CONCURRENCY}"
                share = calls / (HTTP_CONCURRENCY / slow_server.LATENCY)
                print(f"  {name:38}{calls:9,.0f} calls/s   {share:.0%} of the ceiling", flush=True)
        finally:
            server.terminate()
