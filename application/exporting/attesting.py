"""What the envelope says about the ledger that the records come from."""

from base64 import b64encode
from collections.abc import Iterator, Mapping

from ...domain.export.statement import Predicate, Tally
from ...domain.jsontext import JsonObject
from ...domain.ledger import merkle
from ...domain.ledger.receipts import Receipt
from .sorts import SORTS
from .source import Source


def predicate(source: Source, written: Mapping[str, int]) -> Predicate:
    """`written` counts the records of each sort."""
    custody, head = source.state.custody, source.history.head
    assert head is not None
    return Predicate(
        checkpoint=bytes(head).decode(),
        custody=source.prove([source.exhibit(seq) for seq in (0, *custody.key_changes)]),
        anchors=[*_anchors(source, head.size)],
        lost_events=custody.lost_events,
        redactions=len(custody.erased),
        selection=source.selection,
        sorts={
            name: Tally(
                records=written.get(name, 0),
                status_counts=dict(sort.status_counts(source)),
                rules=source.prove([*sort.rules(source)]),
            )
            for name, sort in SORTS.items()
        },
    )


def _anchors(source: Source, size: int) -> Iterator[JsonObject]:
    """The newest receipt of each anchor, which covers all that its earlier ones did."""
    received = map(source.exhibit, source.state.custody.anchors)
    newest = {(each.event.kind, each.event.anchor): each for each in received}
    for exhibit in newest.values():
        held = Receipt.read(exhibit.data).checkpoint
        proof = merkle.consistency_proof(held.size, size, source.history.subtree)
        (written,) = source.prove([exhibit])
        yield written | {"consistency": [b64encode(step).decode() for step in proof]}
