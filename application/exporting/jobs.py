"""The sort of line that is a committed job."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import orjson

from ...domain.dispatch.events import CallReserved
from ...domain.dispatch.job import Job
from ...domain.dispatch.terms import Status, Tier
from ...domain.export.commit import Commit, add_payload_fields, check, proven_fields
from ...domain.export.proof import Exhibit, Unproven
from ...domain.export.selection import Selection
from ...domain.jsontext import JsonObject
from ...domain.ledger.events import Event
from ..forensics.requests import prompt_hash
from .sort import Draft, Restated, Sort
from .source import DAMAGE, Source
from .trail import Trail


def selected(source: Source) -> Iterator[Job]:
    """In order of id, and in any status."""
    jobs, asked = source.state.campaign.jobs, source.selection.jobs
    return iter(jobs.values()) if asked is None else (jobs[job_id] for job_id in asked)


class Drafter:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._prompt_hash = lru_cache(256)(self._hash_prompt)
        self._providers = lru_cache(256)(self._read_providers)

    def draft(self, job: Job) -> Draft | None:
        """None for a job that committed before `--since`."""
        try:
            draft = self._draft(job, Trail(self._source, job))
        except DAMAGE:
            if self._source.clean:
                raise
            draft = Draft(_unreadable(job), ())
        if draft:
            draft.fields["rests_on_withdrawn"] = [
                {"job_id": lost.job.id, "ref": lost.job.ref, "fate": lost.fate}
                for lost in self._source.lost_ground.get(job.id, ())
            ]
        return draft

    def _draft(self, job: Job, trail: Trail) -> Draft | None:
        commit = trail.commit()
        if not self._source.selection.is_recent(commit.commit.event):
            return None
        record, cost = proven_fields(commit), trail.cost()
        payload = self._source.content(job.payload)
        add_payload_fields(record, orjson.loads(payload.body) if payload else {})
        provenance = record["provenance"]
        provenance["worker_provider"], provenance["worker_prompt_sha256"] = self._setting(
            commit.worker_call
        )
        provenance["critic_provider"], provenance["critic_prompt_sha256"] = self._setting(
            commit.critic_call
        )
        provenance["calls"], provenance["calls_without_cost"], provenance["cost_usd"] = cost
        return Draft(record, commit.exhibits())

    def _setting(self, call: Exhibit[CallReserved] | None) -> tuple[str | None, str | None]:
        """A call's provider, and the hash of its prompt."""
        if call is None:
            return None, None
        event = call.event
        return self._providers(event.actor).get(event.tier), self._prompt_hash(event.inputs.prompt)

    def _hash_prompt(self, seq: int) -> str | None:
        content = self._source.content(seq)
        return content and prompt_hash(orjson.loads(content.body)["prompt"])

    def _read_providers(self, actor: str) -> dict[Tier, str]:
        starts = self._source.stream(f"run/{actor.removeprefix('run:')}", ("run.started",))
        return {plan.tier: plan.provider for start in starts for plan in start.event.tiers}


def _unreadable(job: Job) -> JsonObject:
    lost = ("committed_at", "task", "confidence", "result", "result_hash", "critic_review")
    return {
        "job_id": job.id,
        "ref": job.ref,
        "kind": job.kind,
        "root_id": job.root,
        "rework_count": job.generation,
        "reviewed": False,
        "provenance": {},
        **dict.fromkeys(lost),
    }


def _drafts(source: Source) -> Iterator[Draft]:
    committed = (job for job in selected(source) if job.status is Status.COMMITTED)
    return filter(None, map(Drafter(source).draft, committed))


def _restate(
    exhibits: Sequence[Exhibit[Event]], rules: Sequence[Event], selection: Selection
) -> Restated:
    commit = Commit.of(exhibits)
    check(commit, rules)
    fields, payload = proven_fields(commit), None
    if commit.payload and commit.payload.content:
        payload = orjson.loads(commit.payload.content.body)
        add_payload_fields(fields, payload)
    elif selection.with_evidence:
        raise Unproven("its proof lacks the payload that the envelope promises")
    return Restated(fields, commit.commit.event.job, payload)


SORT = Sort(
    name="job",
    finished=Status.COMMITTED,
    status_counts=lambda source: source.state.campaign.status_counts(),
    drafts=_drafts,
    rules=lambda source: source.stream("campaign", ("policy.set", "kind.defined")),
    restate=_restate,
)
