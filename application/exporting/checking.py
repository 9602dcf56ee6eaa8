"""Hold each line of an export against its proof, and their number against the envelope."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ...domain import jsontext
from ...domain.export.proof import Unproven, read_exhibits
from ...domain.export.statement import Predicate
from ...domain.jsontext import JsonObject
from ...domain.ledger.checkpoint import Checkpoint
from .quotes import Quotes
from .sort import Restated
from .sorts import SORTS

_RANKS = {name: rank for rank, name in enumerate(SORTS)}


class Lines:
    def __init__(self, predicate: Predicate, checkpoint: Checkpoint, anchored_size: int) -> None:
        if unknown := predicate.sorts.keys() - SORTS.keys():
            raise Unproven(f"it holds lines of the sort {min(unknown)[:60]!r}; upgrade Ralph")
        self.counts: Counter[str] = Counter()
        self.not_reviewed = 0
        self.reduced_fidelity = 0
        self.resting_on_withdrawn = 0
        self.anchored = 0
        self.models: set[str] = set()
        self.quotes = Quotes()
        self._predicate = predicate
        self._checkpoint = checkpoint
        self._anchored_size = anchored_size
        self._rules = {
            name: [exhibit.event for exhibit in read_exhibits(tally.rules, checkpoint)]
            for name, tally in predicate.sorts.items()
        }
        self._last = (-1, -1)

    def admit(self, line: bytes, reread: Callable[[], bytes]) -> None:
        record = self._read(line)
        self.counts[record["sort"]] += 1
        proven, last_seq = self._prove(record)
        previous, self._last = self._last, (_RANKS[record["sort"]], proven.position)
        if self._last <= previous:
            raise Unproven("it is repeated, or out of order")
        self.quotes.admit(proven, lambda: self._prove(self._read(reread()))[0])
        self._count(proven.fields, last_seq)
        self.resting_on_withdrawn += bool(record.get("rests_on_withdrawn"))

    def _prove(self, record: JsonObject) -> tuple[Restated, int]:
        """What its proof says, and the `seq` at which that ends."""
        name = record["sort"]
        exhibits = read_exhibits(record.get("proof"), self._checkpoint)
        try:
            proven = SORTS[name].restate(exhibits, self._rules[name], self._predicate.selection)
            differing = next(_differences(proven.fields | {"audit_clean": True}, record), None)
        except ValueError, TypeError, LookupError, AttributeError:
            raise Unproven("it, or the content in its proof, is malformed") from None
        if differing:
            raise Unproven(f"its `{differing}` is not what its proof says")
        return proven, exhibits[-1].event.seq

    def miscounts(self) -> Iterator[str]:
        for name, tally in self._predicate.sorts.items():
            held, finished = self.counts[name], SORTS[name].finished
            if held != tally.records:
                yield f"it has {held:,} {name} lines, and the envelope says {tally.records:,}"
            elif self._predicate.selection.is_whole and held != (
                expected := tally.status_counts.get(finished, 0)
            ):
                yield f"it has {held:,} {name} lines, and the envelope says {expected:,} {finished}"

    def _read(self, line: bytes) -> JsonObject:
        try:
            record = jsontext.parse(line)
        except jsontext.JsonError:
            raise Unproven("it is not JSON with one meaning") from None
        if not isinstance(record, dict) or record.get("sort") not in [*self._rules]:
            raise Unproven("it is not a record of a sort that the envelope counts")
        return record

    def _count(self, fields: JsonObject, last_seq: int) -> None:
        self.not_reviewed += fields.get("reviewed") is False
        self.reduced_fidelity += fields.get("fidelity") == "reduced"
        self.anchored += last_seq < self._anchored_size
        made = fields["provenance"]
        self.models.update(filter(None, (made[name] for name in made if name.endswith("_model"))))


def _differences(proven: JsonObject, record: Any) -> Iterator[str]:
    """Values are compared as JSON, in which 1 is not true. Provenance is only partly proven."""
    for name, value in proven.items():
        if name not in record:
            yield name
        elif name == "provenance":
            yield from (f"{name}.{inner}" for inner in _differences(value, record[name]))
        elif jsontext.canonical(value) != jsontext.canonical(record[name]):
            yield name
