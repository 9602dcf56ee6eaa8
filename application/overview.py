"""`status`: the whole ledger at a glance."""

from typing import Literal, TypedDict

from ..domain.ledger.merkle import leaf_hash
from ..projections.status import CampaignStatus, campaign_status
from .ledger.handle import Ledger
from .ledger.reading import damage_named


class EventLog(TypedDict):
    count: int
    chain_head: str


class Overview(CampaignStatus):
    ledger: str
    origin: str
    assurance: str
    event_log: EventLog
    dispatcher: Literal["idle", "running", "crashed"]
    stop_requested: bool
    loop: None


def status(ledger: Ledger) -> Overview:
    # Asked on both sides of the snapshot, so that a run which starts or ends is not taken for dead.
    alive = ledger.store.run_is_alive()
    with ledger.reading() as reading, damage_named():
        summary = reading.summary("campaign")
        alive = alive or ledger.store.run_is_alive()
        unended = summary["open"]["runs"] > 0
        last_event = reading.snapshot.event_bytes(reading.size - 1) or b""
        return {
            **campaign_status(summary, run_is_dead=not alive),
            "ledger": str(ledger.store),
            "origin": reading.key.name,
            "assurance": reading.assurance,
            "event_log": {"count": reading.size, "chain_head": leaf_hash(last_event).hex()},
            "dispatcher": ("running" if alive else "crashed") if unended else "idle",
            "stop_requested": ledger.store.stop_is_signalled(),
            "loop": None,
        }
