"""The eventsourcing `Application` through which every event is appended."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from eventsourcing.application import Application
from eventsourcing.persistence import JSONTranscoder, Mapper, StoredEvent
from eventsourcing.utils import Environment, EnvType

from ...domain import catalog
from ...domain.ledger.encoding import encode
from ...domain.ledger.streams import EventRow
from .recorder import LedgerRecorder
from .snapshot import Snapshot
from .store import Store


class CanonicalMapper(Mapper[str]):
    """Topics are stable names such as `job.claimed`, and the state is the whole canonical event."""

    def to_stored_event(self, domain_event: Any) -> StoredEvent:
        event = domain_event
        return StoredEvent(event.stream, event.version, event.type, encode(event))

    def to_domain_event(self, stored_event: StoredEvent) -> Any:
        return catalog.decode(stored_event.state)


class EventLog(Application[str]):
    log_section_size = 2_000

    def __init__(self, store: Store) -> None:
        self._recorder = store.recorder()
        super().__init__()

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        # The library would read settings such as COMPRESSOR_TOPIC from the process environment.
        return Environment(name, {})

    def construct_mapper(self) -> Mapper[str]:
        return CanonicalMapper(JSONTranscoder())

    def construct_recorder(self) -> LedgerRecorder:
        return self._recorder

    def locked(self) -> AbstractContextManager[Snapshot]:
        """The write transaction. `save` and `since` work only inside it."""
        return self._recorder.locking.locked()

    def create_tables(self) -> None:
        self._recorder.locking.create_tables()

    def since(self, seq: int) -> Iterator[EventRow]:
        while section := self.notification_log.select(seq, self.log_section_size):
            for n in section:
                yield n.id, str(n.originator_id), n.originator_version, n.topic, n.state
            seq = section[-1].id + 1

    def release(self) -> None:
        self._recorder.locking.release()
