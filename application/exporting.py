"""Committed results, from a ledger that has just passed its audit."""

from collections.abc import Iterator

from ..domain.dispatch.job import Job
from ..domain.dispatch.messages import result_hash
from ..domain.dispatch.terms import Status
from ..domain.errors import VerificationError
from ..domain.jsontext import JsonObject
from ..domain.ledger.violations import Refused
from .auditing import audited
from .dispatch.cases import read_json
from .ledger.handle import Ledger
from .ledger.history import History


def results(ledger: Ledger, *, allow_dirty: bool = False) -> Iterator[JsonObject]:
    """A record for each committed job, in order of id."""
    with audited(ledger) as (findings, history):
        if not (findings.clean or allow_dirty):
            raise VerificationError(
                f"export refused, because the audit is not clean: {findings.violations[0]}\n"
                "Run `ralph audit` to list every violation."
            )
        for job in history.state.campaign.jobs.values():
            if job.status is Status.COMMITTED:
                yield _record(history, job, findings.clean)


def _record(history: History, job: Job, clean: bool) -> JsonObject:
    def readable(seq: int | None) -> JsonObject:
        try:
            return dict(read_json(history.content, seq))
        except Refused:
            return {}

    envelope = readable(job.result)
    return {
        "job_id": job.id,
        "ref": job.ref,
        "kind": job.kind,
        "root_id": job.root,
        "rework_count": job.generation,
        "task": readable(job.payload).get("task"),
        "confidence": envelope.get("CONFIDENCE"),
        "result": envelope.get("RESULT"),
        "result_hash": result_hash(envelope) if envelope else None,
        "reviewed": job.verdict is not None,
        "critic_review": readable(job.verdict) or None,
        "audit_clean": clean,
    }
