"""Events as sentences. An engine joins in by adding its table of sentences to `SENTENCES`."""

from dataclasses import dataclass

from ...domain.dispatch.events import JobEnqueued, JobEvent, PolicySet
from ...domain.ledger.encoding import encode
from ...domain.ledger.events import Event
from ...domain.loop.events import LoopStarted
from . import campaign_sentences, job_sentences, ledger_sentences, loop_sentences
from .sentence import Said, Scene, Sentences, Tone

SENTENCES: Sentences = {
    **ledger_sentences.SENTENCES,
    **campaign_sentences.SENTENCES,
    **job_sentences.SENTENCES,
    **loop_sentences.SENTENCES,
}


@dataclass(slots=True)
class Entry:
    seq: int
    at: str
    actor: str
    type: str
    stream: str
    job_id: int | None
    ref: str | None
    text: str
    tone: Tone
    signed: bool
    """False only on a ledger that fails: the event chains, but no trusted signature covers it."""


class Narrator:
    """Give it events in order: to `tell` those that are wanted, and to `note` the rest."""

    def __init__(self) -> None:
        self.scene = Scene()

    def note(self, event: Event) -> None:
        scene = self.scene
        if type(event) is JobEnqueued:
            scene.refs[event.job] = event.ref or scene.refs.get(event.replaces or 0)
        elif type(event) is PolicySet:
            scene.policy = event.policy
        elif type(event) is LoopStarted:
            scene.loops[event.loop] = event
        scene.previous = event

    def tell(self, event: Event, signed: bool = True) -> Entry:
        tone, text = SENTENCES.get(type(event), _plainly)(event, self.scene)
        self.note(event)
        job_id = event.job if isinstance(event, JobEvent) else None
        ref = self.scene.refs.get(job_id) if job_id else None
        return Entry(
            *(event.seq, event.at, event.actor, event.type, event.stream),
            *(job_id, ref, text, tone, signed),
        )


def _plainly(event: Event, _: Scene) -> Said:
    fields = {name: value for name, value in event.own_fields().items() if value is not None}
    details = ", ".join(f"{name} {encode(value).decode()}" for name, value in fields.items())
    return Tone.PLAIN, f"{event.type}: {details}" if details else event.type
