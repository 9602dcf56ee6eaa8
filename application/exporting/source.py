"""What records are made from: one audited snapshot, and what was asked of it."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from ...domain import catalog
from ...domain.export.grounds import Lost, lost_ground
from ...domain.export.paths import Paths
from ...domain.export.proof import Exhibit, write_exhibit
from ...domain.export.selection import Selection
from ...domain.jsontext import JsonObject
from ...domain.ledger.content import Content, Redacted
from ...domain.ledger.violations import Refused
from ..ledger.history import History

# What the events and content of a ledger that failed its audit can raise when they are read.
DAMAGE = (ValueError, TypeError, LookupError, AttributeError)


class Source:
    """After an audit that was not clean, whatever cannot be read is passed over."""

    def __init__(self, history: History, selection: Selection, clean: bool) -> None:
        self.history = history
        self.state = history.state
        self.selection = selection
        self.clean = clean
        self._paths = Paths(history.state.chain.tree.size, history.subtree, self._leaves)

    @cached_property
    def lost_ground(self) -> dict[int, list[Lost]]:
        return lost_ground(self.state.campaign, self.state.custody.is_redacted)

    def stream(self, name: str, types: Collection[str]) -> Iterator[Exhibit[Any]]:
        for _, _, _, topic, data in self.history.snapshot.stream(name):
            if topic in types:
                try:
                    yield Exhibit(catalog.decode(data), data)
                except ValueError:
                    if self.clean:
                        raise

    def exhibit(self, seq: int) -> Exhibit[Any]:
        data = self.history.snapshot.event_bytes(seq) or b""
        return Exhibit(catalog.decode(data), data)

    def content(self, seq: int) -> Content | None:
        try:
            return self.history.content(seq)
        except Redacted:
            return None
        except Refused:
            if self.clean:
                raise
            return None

    def opened(self, exhibit: Exhibit[Any]) -> Exhibit[Any]:
        """With its content."""
        return Exhibit(exhibit.event, exhibit.data, self.content(exhibit.event.seq))

    def prove(self, exhibits: Collection[Exhibit[Any]]) -> list[JsonObject]:
        return [write_exhibit(each, self._paths.of(each.event.seq)) for each in exhibits]

    def _leaves(self, start: int, end: int) -> list[bytes]:
        return [row[4] for row in self.history.snapshot.events(start, end)]
