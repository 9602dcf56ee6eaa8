"""A sentence for each event about the ledger itself."""

from ...domain.ledger import events as e
from ...domain.wording import count_of
from .sentence import Said, Scene, Sentences, Tone
from .wording import who

_ANCHORS = {"folder": "the folder", "tsa": "the timestamp authority", "witness": "the witness"}


def _created(event: e.LedgerCreated, _: Scene) -> Said:
    return Tone.MILESTONE, f"{who(event.actor)} created the ledger {event.origin}."


def _key_rotated(event: e.KeyRotated, _: Scene) -> Said:
    return Tone.MILESTONE, f"{who(event.actor)} changed the signing key, {_endorsement(event)}."


def _restored(event: e.LedgerRestored, _: Scene) -> Said:
    origin, lost = event.key.partition("+")[0], event.lost_events
    loss = f"It lost {count_of(lost, 'event')}." if lost else "No event is known to be lost."
    return (
        Tone.BAD if lost else Tone.MILESTONE,
        f"{who(event.actor)} restored the ledger as {origin}, {_endorsement(event)}. {loss}",
    )


def _endorsement(event: e.KeyChange) -> str:
    return f"{'with' if event.endorsement else 'without'} the old key's endorsement"


def _anchored(event: e.AnchorReceived, _: Scene) -> Said:
    return Tone.PLAIN, f"Anchored a checkpoint with {_ANCHORS[event.kind]} {event.anchor}."


def _exported(event: e.ExportSigned, _: Scene) -> Said:
    return Tone.MILESTONE, (
        f"{who(event.actor)} signed an export of {count_of(event.results, 'result')}, as of event "
        f"{event.checkpoint_size - 1}. Its SHA-256 starts {event.file_sha256[:12]}."
    )


def _retention_set(event: e.RetentionSet, _: Scene) -> Said:
    days = count_of(event.retain_days, "day")
    return Tone.PLAIN, f"{who(event.actor)} ruled that content is kept for at least {days}."


def _redacted(event: e.ContentRedacted, _: Scene) -> Said:
    pieces, subject = count_of(len(event.erased), "piece"), event.subject.replace("/", " ")
    return Tone.BAD, f"{who(event.actor)} redacted {subject}, erasing {pieces} of content."


SENTENCES: Sentences = {
    e.LedgerCreated: _created,
    e.KeyRotated: _key_rotated,
    e.LedgerRestored: _restored,
    e.AnchorReceived: _anchored,
    e.ExportSigned: _exported,
    e.RetentionSet: _retention_set,
    e.ContentRedacted: _redacted,
}
