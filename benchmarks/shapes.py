"""Campaigns of awkward shapes. Each is timed at two sizes, so that a square law would show."""

import json
import time

from workloads import UNLIMITED, InstantClient, seeded_ledger, standard_job

from ralph.application import Reply, audit, redact, retry, run

FAIL = json.dumps(
    {"VERDICT": "FAIL", "RISK_SCORE": 0.9, "CRITICAL_ISSUES": ["Unsupported."], "MINOR_ISSUES": []}
)


def assembly(number, depends_on=()):
    upstream = [f"company-{other}" for other in depends_on]
    return standard_job(number, "dossier_assemble") | {"depends_on": upstream}


class EveryOtherReviewFails(InstantClient):
    def __init__(self):
        self.reviewed = set()

    def complete(self, request):
        if request.tier.name == "T3":
            task = json.loads(request.user)["payload"]["task"]
            if task not in self.reviewed:
                self.reviewed.add(task)
                return Reply(FAIL)
        return super().complete(request)


class FirstJobIsHopeless(InstantClient):
    def complete(self, request):
        return Reply("{}") if "company 0?" in request.user else super().complete(request)


class ManyQuotes:
    """Two hundred claims, spread over the excerpt."""

    def complete(self, request):
        source = json.loads(request.user)["evidence"][0]
        sentences = source["excerpt"].split("\n")
        fixed = {"source_url": source["url"], "confidence": "HIGH", "source_type": "company"}
        claims = [
            {"statement": sentence, "quote": sentence, **fixed}
            for sentence in sentences[:: len(sentences) // 200]
        ]
        result = {"section": "WHO", "claims": claims, "not_disclosed": []}
        return Reply(json.dumps({"RESULT": result, "CONFIDENCE": 0.9}))


def large_job(number):
    job = standard_job(number)
    lines = (f"In week {n} the firm’s ferries carried {n * 37} people north." for n in range(8000))  # noqa: RUF001
    job["payload"]["evidence"][0]["excerpt"] = "\n".join(lines)
    return job


SHAPES = {
    "gated, each reworked once": (2_000, lambda n: map(assembly, range(n)), EveryOtherReviewFails),
    "a chain": (
        5_000,
        lambda n: [assembly(0), *(assembly(i, [i - 1]) for i in range(1, n))],
        InstantClient,
    ),
    "a fan-in": (
        5_000,
        lambda n: [*map(standard_job, range(n)), assembly(n, range(n))],
        InstantClient,
    ),
    "blocked behind one job": (
        10_000,
        lambda n: [standard_job(0), *(assembly(i, [0]) for i in range(1, n))],
        FirstJobIsHopeless,
    ),
    "500 KB, 200 quotes each": (40, lambda n: map(large_job, range(n)), ManyQuotes),
}


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def measure_shape(folder, size, jobs, client):
    ledger, seeding = timed(lambda: seeded_ledger(folder, jobs(size)))
    with ledger:
        limits = {"max_calls": UNLIMITED, "max_input_chars": UNLIMITED}
        summary, running = timed(lambda: run(ledger, client(), concurrency=8, **limits))
        extra = ""
        if "needs_human" in summary.status_counts:
            extra = f"  retry {timed(lambda: retry(ledger))[1]:.2f} s"
        findings, auditing = timed(lambda: audit(ledger))
        _, redacting = timed(lambda: redact(ledger, 1, reason="Benchmark."))
        redacted, again = timed(lambda: audit(ledger))
    if not (findings.clean and redacted.clean):
        raise SystemExit("an audit failed")
    return (
        f"seed {seeding:5.2f} s  run {running:6.2f} s  audit {auditing:5.2f} s  "
        f"redact {redacting:5.2f} s  audit again {again:5.2f} s{extra}"
    )


def measure(folder, floor):
    for number, (name, (size, jobs, client)) in enumerate(SHAPES.items()):
        for count in (size // 10, size):
            figures = measure_shape(folder / f"{number}-{count}", count, jobs, client)
            print(f"  {name:26}{count:7,} jobs  {figures}", flush=True)
