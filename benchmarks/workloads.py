"""The standard job, a client that answers it at once, and ledgers made of it."""

import hashlib
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from ralph.application import Ledger, Reply, Usage, run, seed, set_budget

UNLIMITED = 10**12
QUOTE = "was founded in 1999 and employs forty people"
_FILLER = "It sells route planning to ferry operators and files its accounts each spring. " * 4
_PASS = json.dumps(
    {"VERDICT": "PASS", "RISK_SCORE": 0.1, "CRITICAL_ISSUES": [], "MINOR_ISSUES": []}
)


def standard_job(number, kind="dossier_section"):
    """A section with one 300-character excerpt."""
    excerpt = f"Company {number} {QUOTE}. {_FILLER}"[:300]
    evidence = [{"source_id": "about", "url": f"https://c{number}.invalid/", "excerpt": excerpt}]
    payload = {"task": f"Who runs company {number}?", "section": "WHO", "evidence": evidence}
    return {"ref": f"company-{number}", "kind": kind, "payload": payload}


def answer(kind, user):
    """A one-claim result, or a pass."""
    message = json.loads(user)
    if "work_product" in message:
        return _PASS
    claim = {
        "statement": "It was founded in 1999.",
        "source_url": message["evidence"][0]["url"],
        "quote": QUOTE,
        "confidence": "HIGH",
        "source_type": "company",
    }
    if kind == "dossier_section":
        result = {"section": "WHO", "claims": [claim], "not_disclosed": []}
    else:
        result = {"markdown": "Founded in 1999.", "claims": [claim], "viability_score": 50}
    return json.dumps({"RESULT": result, "CONFIDENCE": 0.9})


class InstantClient:
    def complete(self, request):
        return Reply(answer(request.kind, request.user), Usage(700, 90))


def seeded_ledger(folder, jobs):
    """Its keys are in `folder/home`."""
    ledger = Ledger(Path(folder) / "ledger.db", home=Path(folder) / "home")
    seed(ledger, jobs)
    set_budget(ledger, max_calls=UNLIMITED, max_input_chars=UNLIMITED)
    return ledger


def drain(ledger, client=None, concurrency=8, **options):
    limits = {"max_calls": UNLIMITED, "max_input_chars": UNLIMITED}
    summary = run(ledger, client, concurrency=concurrency, **limits, **options)
    if summary.work_left:
        raise SystemExit(f"the benchmark's jobs did not all commit: {summary.stop_reason}")
    return summary


def floor(folder, passes=6):
    """F: rows a second for a bare loop that selects 200,000 blobs of 350 bytes and hashes each.

    It is a mean, like the figures that are held against it, and not the machine's best moment.
    """
    rows = 200_000
    with closing(sqlite3.connect(Path(folder) / "floor.db")) as database:
        with database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
                database.execute("CREATE TABLE blobs (data BLOB)")
                database.executemany("INSERT INTO blobs VALUES (randomblob(350))", [()] * rows)
        started = time.perf_counter()
        for _ in range(passes):
            for (data,) in database.execute("SELECT data FROM blobs"):
                hashlib.sha256(data).digest()
        return rows * passes / (time.perf_counter() - started)
