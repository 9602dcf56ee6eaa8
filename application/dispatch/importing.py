"""Start a ledger from a database of the original dispatcher."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...adapters.original_database import read_original
from ...adapters.store.address import require_path
from ...domain.dispatch import importing
from ...domain.errors import InputError
from ...projections.status import CampaignBudget, campaign_budget
from ...projections.summary import summarise
from ..ledger.creation import first_transaction
from ..ledger.handle import Ledger, PathName
from ..ledger.history import collector_paused
from .rules import record_rules


@dataclass(frozen=True)
class Imported:
    source_version: int
    source_events: int
    source_head: str | None
    """The head of the old hash chain, which was checked. None if there was no chain."""
    jobs: int
    status_counts: dict[str, int]
    campaign_budget: CampaignBudget
    skipped: list[str]
    """Why each job that was left out is refused."""
    masked_results: list[int]
    """The jobs whose old result held a credential, or was too long to keep whole."""


def import_original(ledger: Ledger, source: PathName, *, skip_refused: bool = False) -> Imported:
    """Write a new ledger, whole or not at all. `source` is only read.

    A job that today's checks refuse stops the import, unless `skip_refused` leaves it out.
    """
    require_path(os.fspath(source), "name the original dispatcher's database")
    if ledger.store.exists():
        raise _in_the_way(ledger)
    with collector_paused():
        old = read_original(Path(source))
        plan = importing.plan(old)
        if plan.refused and not skip_refused:
            raise InputError(
                *(f"{source}: {problem}" for problem in plan.refused),
                "nothing was imported; --skip-refused imports the rest, and you can then seed "
                "corrected jobs",
            )
        with first_transaction(ledger, None) as transaction:
            if transaction is None:
                raise _in_the_way(ledger)
            transaction.append(*importing.opening_events(old))
            record_rules(transaction, ledger.config)
            transaction.append(*importing.job_events(transaction.campaign, plan.arrivals))
            return Imported(
                source_version=old.version,
                source_events=old.log.events,
                source_head=old.log.head,
                jobs=len(plan.arrivals),
                status_counts=transaction.campaign.status_counts(),
                campaign_budget=campaign_budget(summarise(transaction.state)),
                skipped=plan.refused,
                masked_results=[each.old.id for each in plan.arrivals if each.result_was_changed],
            )


def _in_the_way(ledger: Ledger) -> InputError:
    return InputError(
        f"{ledger.store} already exists, and an import never overwrites; name a new place with --db"
    )
