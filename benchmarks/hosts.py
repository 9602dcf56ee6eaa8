"""One dispatcher against three on a PostgreSQL ledger, and the ceiling of one chain."""

import base64
import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

import slow_server
from dispatch import require_clean
from workloads import UNLIMITED, InstantClient, drain, standard_job

from ralph.application import Ledger, raw_events, seed, set_budget

SLOW_JOBS_EACH = 800
INSTANT_JOBS = 12_000


def jobs_a_second(folder, cluster, dispatchers, jobs, *server_url):
    """From the first claim to the last commit, by the events' own times."""
    url = cluster.new_database()
    with Ledger(url, home=folder / "home") as ledger:
        seed(ledger, map(standard_job, range(jobs)))
        set_budget(ledger, max_calls=UNLIMITED, max_input_chars=UNLIMITED)
        env = os.environ | {"RALPH_DB": url}
        hosts = [
            subprocess.Popen(
                [sys.executable, __file__, *server_url],
                env=env | {"RALPH_HOME": str(folder / f"host-{number}")},
            )
            for number in range(dispatchers)
        ]
        if any([host.wait() for host in hosts]):  # noqa: C419 - each must be waited for
            raise SystemExit("a dispatcher failed")
        require_clean(ledger)
        times = [
            datetime.fromisoformat(event["at"])
            for event in map(json.loads, raw_events(ledger))
            if event["type"] in ("job.claimed", "job.committed")
        ]
    return jobs / (times[-1] - times[0]).total_seconds()


def compare(label, rate_of):
    one, three = rate_of(1), rate_of(3)
    print(f"  {label + ', one dispatcher':38}{one:9,.0f} jobs/s")
    print(f"  {label + ', three':38}{three:9,.0f} jobs/s    {three / one:.2f} times", flush=True)


def measure(folder, _):
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from support.cluster import Cluster, programs

    if programs() is None:
        print("  skipped: it needs the PostgreSQL server")
        return
    with (
        patch.dict(os.environ, RALPH_SIGNING_KEY=base64.b64encode(os.urandom(32)).decode()),
        Cluster(fsync=True) as cluster,
        subprocess.Popen([sys.executable, slow_server.__file__], stdout=subprocess.PIPE) as server,
    ):
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}"
            compare("200 ms", lambda n: jobs_a_second(folder, cluster, n, n * SLOW_JOBS_EACH, url))
            compare("instant", lambda n: jobs_a_second(folder, cluster, n, INSTANT_JOBS))
        finally:
            server.terminate()


def be_a_host(server_url=None):
    with Ledger() as ledger:
        if server_url:
            drain(ledger, provider="openai", base_url=server_url, api_key_env="", model="slow")
        else:
            drain(ledger, InstantClient())


if __name__ == "__main__":
    be_a_host(*sys.argv[1:])
