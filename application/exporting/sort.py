"""What export and verify need to know about one sort of line."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...domain.export.proof import Exhibit
from ...domain.export.selection import Selection
from ...domain.jsontext import JsonObject
from ...domain.ledger.events import Event
from .source import Source


class Draft(NamedTuple):
    """A record's readable fields, and the events that will be its proof."""

    fields: JsonObject
    exhibits: Sequence[Exhibit[Event]]


class Restated(NamedTuple):
    """What a proof says by itself."""

    fields: JsonObject
    position: int
    """Rises from each line of the sort to the next."""
    payload: JsonObject | None = None
    """A job's, if the proof holds it."""


@dataclass(frozen=True)
class Sort:
    name: str
    """The `sort` of its records, and the word for the thing that one is about."""
    finished: str
    """The status of the things that have a record."""
    status_counts: Callable[[Source], Mapping[str, int]]
    drafts: Callable[[Source], Iterator[Draft]]
    rules: Callable[[Source], Iterable[Exhibit[Event]]]
    """The events that all its records are judged by. The envelope proves them, once."""
    restate: Callable[[Sequence[Exhibit[Event]], Sequence[Event], Selection], Restated]
    """From a record's proof and the rules. Raises `Unproven` unless they mean `finished`."""
