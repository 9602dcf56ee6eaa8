"""`status`: the whole ledger at a glance."""

from pathlib import Path
from typing import Literal, TypedDict

from ..adapters import workspace
from ..domain.jsontext import JsonObject
from ..domain.ledger.merkle import leaf_hash
from ..domain.ledger.trust import Assurance
from ..projections.status import CampaignStatus, campaign_status
from ..projections.summary import summarise
from .ledger.handle import Ledger
from .ledger.reading import damage_named
from .loop.viewing import LoopStatus, current_loop, skill_loop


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
    loop: LoopStatus | JsonObject | None


def status(ledger: Ledger) -> Overview:
    if not ledger.store.exists() and _is_the_usual_place(ledger) and (loop := skill_loop()):
        return _before_any_ledger(ledger, loop)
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
            "loop": current_loop(reading) or skill_loop(),
        }


def _before_any_ledger(ledger: Ledger, loop: JsonObject) -> Overview:
    """A project that only the original skill has worked in."""
    from ..projections.state import LedgerState

    return {
        **campaign_status(summarise(LedgerState()), run_is_dead=True),
        "ledger": str(ledger.store),
        "origin": "",
        "assurance": Assurance.NONE,
        "event_log": {"count": 0, "chain_head": ""},
        "dispatcher": "idle",
        "stop_requested": False,
        "loop": loop,
    }


def _is_the_usual_place(ledger: Ledger) -> bool:
    return (
        ledger.path is not None
        and ledger.path == Path(workspace.find_ledger(ledger.config_file)).resolve()
    )
