"""Put a lineage's events and content together as its story."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from itertools import chain
from typing import Any

from ...domain.dispatch import events as e
from ...domain.dispatch.job import Job
from ...domain.dispatch.terms import Status
from ...domain.jsontext import JsonObject
from ...domain.ledger import streams
from ...domain.ledger.events import ContentRedacted, Event
from ...domain.ledger.violations import Refused
from ...projections.replay.changes import diff
from ...projections.replay.quotes import claims_in
from ...projections.replay.story import (
    Absence,
    Generation,
    Relative,
    Source,
    Step,
    Story,
    cost_of,
)
from ...projections.replay.timeline import Entry, Narrator
from ...projections.replay.trail import Trail
from ...projections.replay.wording import spelled
from ..dispatch.cases import read_json
from .lineages import Lineages
from .records import Records, attempt
from .requests import sent_request

_HOLD_A_BRIEF = (e.JobEscalated, e.JobRetried, e.JobSuperseded)
_HOLD_WORDS = (e.JobParked, e.JobWithdrawn, e.RunEnded, ContentRedacted)
_ENTRY_FIELDS = [field.name for field in fields(Entry)]


class Storyteller:
    def __init__(self, records: Records) -> None:
        self._records = records
        self.lineages = Lineages(records)
        self._policies = [ev for ev in records.stream("campaign") if isinstance(ev, e.PolicySet)]

    def story(self, job_id: int) -> Story:
        """Of the whole lineage, whichever generation is named."""
        trails = self.lineages.lineage(job_id)
        job = trails[-1].job
        generations = list(self._generations(trails))
        payload, result = self._json(job.payload), self._json(job.result)
        inputs = _present(payload) or {}
        return Story(
            job_id=job.id,
            ref=job.ref,
            kind=job.kind,
            status=job.status,
            reviewed=job.verdict is not None,
            why=_why(job, generations[-1].steps),
            task=inputs.get("task"),
            absent=next((part for part in (payload, result) if isinstance(part, Absence)), None),
            sources=[Source(item["source_id"], item["url"]) for item in _evidence(inputs)],
            depends_on=[
                Relative(up.id, up.ref, up.status) for up in self._dependencies(job, current=False)
            ],
            claims=claims_in(generations[-1].result, self._quotable(job)),
            generations=generations,
            cost=cost_of(event for trail in trails for event in trail.events),
        )

    def _generations(self, trails: list[Trail]) -> Iterator[Generation]:
        narrator, runs_told = Narrator(), set[str]()
        earlier: JsonObject = {}
        for trail in trails:
            job = trail.job
            upstream = self._dependencies(job, current=True)
            narrator.scene.refs.update({up.root: up.ref for up in upstream})
            redactions = self._records.stream(streams.redactions_of(trail.events[0].stream))
            starts = self._run_starts(trail, runs_told)
            events = sorted([*trail.events, *starts, *redactions], key=_seq)
            steps = [self._step(event, narrator) for event in events]
            result = (_present(self._json(job.result)) or {}).get("RESULT")
            now = {"payload": _present(self._json(job.payload)), "result": result}
            changes = _changes(earlier, now)
            earlier |= {name: part for name, part in now.items() if part is not None}
            verdict = _present(self._json(job.verdict))
            yield Generation(
                *(job.id, job.generation, job.status, steps),
                *(result, verdict, changes, cost_of(trail.events)),
            )

    def _run_starts(self, trail: Trail, told: set[str]) -> Iterator[Event]:
        """They say who set the work going."""
        for event in trail.events:
            if isinstance(event, e.JobClaimed) and event.run not in told:
                told.add(event.run)
                yield from self.lineages.run(event.run)[:1]

    def _step(self, event: Event, narrator: Narrator) -> Step:
        for policy_set in self._policies:
            if policy_set.seq < event.seq:
                narrator.scene.policy = policy_set.policy
        entry = narrator.tell(event, self._records.is_signed(event.seq))
        step = Step(*(getattr(entry, name) for name in _ENTRY_FIELDS))
        step.absent = attempt(
            lambda: self._fill(step, event), event.seq, self._records.verification
        )
        return step

    def _fill(self, step: Step, event: Event) -> None:
        read = self._records.content
        if isinstance(event, e.CallReserved):
            step.request = sent_request(read, self.lineages, event)
        elif event.content is None:
            return
        elif isinstance(event, e.CallFinished):
            step.reply = read(event.seq).body.decode(errors="replace")
        elif isinstance(event, e.JobReviewed):
            verdict = read_json(read, event.seq)
            critical = (f"Critical: {issue}" for issue in verdict["CRITICAL_ISSUES"])
            step.notes = (*critical, *(f"Minor: {issue}" for issue in verdict["MINOR_ISSUES"]))
        elif isinstance(event, _HOLD_A_BRIEF):
            brief = read_json(read, event.seq)
            told = ((name, said) for name, said in brief.items() if isinstance(said, str))
            step.notes = tuple(f"{spelled(name).capitalize()}: {said}" for name, said in told)
        elif isinstance(event, _HOLD_WORDS):
            step.notes = (read(event.seq).body.decode(errors="replace"),)

    def _dependencies(self, job: Job, *, current: bool) -> list[Job]:
        """Each lineage's newest job or, unless `current`, the one whose result was read."""
        try:
            if job.rests_on and not current:
                return [self.lineages.job(job_id) for job_id in job.rests_on]
            return [self.lineages.lineage(root)[-1].job for root in job.depends_on]
        except Refused as refused:
            self._records.verification.fault(refused.violation)
            return []

    def _quotable(self, job: Job) -> Iterator[JsonObject]:
        with suppress(Refused):  # The quote is then shown without its excerpt.
            for holder in chain([job], self.lineages.upstream(job)):
                yield from _evidence(_present(self._json(holder.payload)) or {})

    def _json(self, seq: int | None) -> Any:
        if seq is None:
            return None
        records = self._records
        return attempt(lambda: read_json(records.content, seq), seq, records.verification)


def _why(job: Job, steps: list[Step]) -> str:
    own = [step for step in steps if step.job_id == job.id and step.type != "job.row_set"]
    if job.status in (Status.PENDING, Status.RUNNING, Status.AWAITING_REVIEW):
        return f"It is not finished. The last that happened: {own[-1].text}"
    # A call that was out when a person stepped in still comes back, and decides nothing.
    return next(step.text for step in reversed(own) if step.type != "call.finished")


def _changes(earlier: JsonObject, now: JsonObject) -> list[str]:
    both = [name for name in earlier if now[name] is not None]
    return diff({name: earlier[name] for name in both}, {name: now[name] for name in both})


def _evidence(payload: JsonObject) -> list[JsonObject]:
    return payload.get("evidence") or []


def _present(document: Any) -> Any:
    return None if isinstance(document, Absence) else document


def _seq(event: Event) -> int:
    return event.seq
