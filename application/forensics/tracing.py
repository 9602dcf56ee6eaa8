"""This source, model or prompt was bad: which committed results rest on it?"""

from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from ...domain.dispatch import events as e
from ...domain.dispatch.job import Job
from ...domain.dispatch.replies import citations
from ...domain.errors import InputError
from ...projections.replay.impact import Affected, Suspect, affected
from ..dispatch.cases import Instructions, read_json
from ..ledger.handle import Ledger
from .examination import Examination, Verification, examine
from .records import attempt
from .requests import prompt_hash

_ALTERNATIVES_LISTED = 12


@dataclass
class Impact:
    subject: Literal["source", "model", "prompt"]
    name: str
    verification: Verification
    known: bool = False
    """Whether the ledger mentions it at all. If not, an empty answer may mean a misspelling."""
    alternatives: list[str] = field(default_factory=list)
    """When it is not known, some names that are."""
    affected: list[Affected] = field(default_factory=list)

    def consider(self, *names: str | None) -> bool:
        """Whether one of the names is the suspect's."""
        if self.name in names:
            self.known = True
            return True
        for name in names:
            room = len(self.alternatives) < _ALTERNATIVES_LISTED
            if name and room and name not in self.alternatives:
                self.alternatives.append(name)
        return False


def trace(
    ledger: Ledger,
    *,
    source: str | None = None,
    model: str | None = None,
    prompt: str | None = None,
) -> Impact:
    """Give one of: a source's id or URL; a model's name; the start of a prompt's SHA-256."""
    if sum(name is not None for name in (source, model, prompt)) != 1:
        raise InputError("name exactly one source, model or prompt")
    if not (name := (source or model or prompt or "").strip()):
        raise InputError("the name of the source, model or prompt is empty")
    trust = ledger.trust()
    with ledger.store.snapshot() as snapshot:
        examination = examine(snapshot, trust)
        subject: Literal["source", "model", "prompt"]
        subject = "source" if source else "model" if model else "prompt"
        impact = Impact(subject, name, examination.verification)
        suspect = _SUSPECTS[subject](examination, impact)
        jobs = examination.state.campaign.jobs
        impact.affected = list(affected(examination.sound_events(), jobs, suspect))
    if impact.known:
        impact.alternatives.clear()
    return impact


def _source(examination: Examination, impact: Impact) -> Suspect:
    read = examination.history.content

    def urls_of_suspect(job: Job) -> set[str]:
        evidence = read_json(read, job.payload).get("evidence") or ()
        return {item["url"] for item in evidence if impact.consider(item["source_id"], item["url"])}

    def use_made(job: Job) -> str | None:
        if not (urls := urls_of_suspect(job)):
            return None
        cited = (url for _, some, _ in citations(read_json(read, job.result)) for url in some)
        return "was given it, but does not quote it" if urls.isdisjoint(cited) else "quotes it"

    def in_job(job: Job) -> str | None:
        return attempt(partial(use_made, job), job.payload, impact.verification)

    for job in examination.state.campaign.jobs.values():  # One that never committed counts too.
        attempt(partial(urls_of_suspect, job), job.payload, impact.verification)
        if impact.known:
            break
    return Suspect(in_job=in_job)


def _model(_: Examination, impact: Impact) -> Suspect:
    return Suspect(
        in_call=lambda sent, finished: impact.consider(sent.model, finished.served_by),
        wrote="written by it",
        approved="approved by it",
    )


def _prompt(examination: Examination, impact: Impact) -> Suspect:
    prompts = _recorded_prompts(examination)
    start = impact.name.lower()
    matches = sorted({digest for digest, _ in prompts.values() if digest.startswith(start)})
    if len(matches) > 1:
        choices = ", ".join(digest[: len(start) + 8] for digest in matches)
        raise InputError(f"--prompt {impact.name} is the start of more than one hash: {choices}")
    impact.name, impact.known = (matches[0], True) if matches else (impact.name, False)
    impact.alternatives = sorted({f"{digest[:12]} ({use})" for digest, use in prompts.values()})
    suspects = {seq for seq, (digest, _) in prompts.items() if digest in matches}
    return Suspect(
        in_call=lambda sent, _: sent.inputs.prompt in suspects,
        wrote="written under it",
        approved="approved under it",
    )


def _recorded_prompts(examination: Examination) -> dict[int, tuple[str, str]]:
    """By the event that holds each: its hash, and what it is for."""
    prompts = {}
    for event in examination.sound_events():
        if isinstance(event, e.KindDefined | e.CriticDefined):
            read = partial(Instructions.read, examination.history.content, event.seq)
            told = attempt(read, event.seq, examination.verification)
            if isinstance(told, Instructions):
                use = event.kind if isinstance(event, e.KindDefined) else "critic"
                prompts[event.seq] = prompt_hash(told.prompt), use
    return prompts


_SUSPECTS = {"source": _source, "model": _model, "prompt": _prompt}
