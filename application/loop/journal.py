"""One loop's place in the ledger: its events, its content, and the files projected from them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson

from ...adapters.loop import skill_files
from ...domain.errors import StorageError
from ...domain.ledger.events import Decided, Event, WithContent
from ...domain.loop.contents import AgentReport, Charter, Judgement
from ...domain.loop.state import Loop
from ...projections import loop_files
from ...projections.loop_summary import standing_of
from ..anchoring.delivery import Anchoring
from ..ledger.transaction import Transaction
from ..ledger.writer import Writer


class Journal:
    loop: Loop
    """As of the last transaction. Another process may have cancelled it since."""

    def __init__(
        self,
        writer: Writer,
        loop_id: str,
        warn: Callable[[str], None],
        anchoring: Anchoring | None = None,
    ) -> None:
        self.actor = f"loop:{loop_id}"
        self._writer, self._id, self._warn, self._anchoring = writer, loop_id, warn, anchoring
        self._entries: list[loop_files.ProgressEntry] = []
        self._has_warned = False
        self._recorded_at = time.monotonic()
        self.refresh()
        self.charter = Charter.read(self.body(self.loop.started))
        self._brief = self.charter.assignment.brief.model_dump(mode="json")

    @property
    def unrecorded_seconds(self) -> float:
        """Monotonic, so that setting the clock neither ends a loop nor prolongs it."""
        return time.monotonic() - self._recorded_at

    def refresh(self) -> Loop:
        with self._transaction():
            return self.loop

    def body(self, event: Event) -> bytes:
        with self._transaction() as transaction:
            return transaction.content(event.seq).body

    def last_report(self) -> AgentReport:
        assert self.loop.returned
        return AgentReport.read(self.body(self.loop.returned))

    def objection_to(self, tree: str) -> Judgement | None:
        """The newest fail of this tree, or else of any."""
        objections = self.loop.objections
        fails = [each for each in objections if each.tree == tree] or objections
        return Judgement.read(self.body(fails[-1])) if fails else None

    def record(self, decided: Decided, *, even_if_ended: bool = False) -> bool:
        """False if a cancellation came first, and so nothing was recorded."""
        ran_ms = int(self.unrecorded_seconds * 1000)
        with self._transaction() as transaction:
            if is_recorded := even_if_ended or self.loop.is_active:
                transaction.append(_timed(decided, ran_ms))
            if self._anchoring:
                self._anchoring.record(transaction)
        self._recorded_at += ran_ms / 1000
        self._writer.publish()
        self.project()
        return is_recorded

    def project(self) -> None:
        """The ledger is the truth, so a file that cannot be written stops nothing."""
        for event in self.loop.verifications[len(self._entries) :]:
            content = orjson.loads(self.body(event))
            self._entries.append(loop_files.progress_entry(event.as_dict(), content, self._brief))
        state = loop_files.state_document(standing_of(self.loop), self.charter.assignment.task)
        progress = loop_files.progress_document(self._entries)
        try:
            if (root := Path(self.charter.root)).is_dir():
                skill_files.write(root, state, progress)
        except StorageError as error:
            if not self._has_warned:
                self._warn(str(error))
            self._has_warned = True

    @contextmanager
    def _transaction(self) -> Iterator[Transaction]:
        with self._writer.transaction(self.actor) as transaction:
            self.loop = transaction.state.loops.by_id[self._id]
            yield transaction


def _timed(decided: Decided, ran_ms: int) -> Decided:
    event, body = decided if isinstance(decided, WithContent) else (decided, None)
    return event.but(ran_ms=ran_ms).holding(body)
