"""The fold of Dispatch: each event's rule, then its effect on the campaign.

The writer, audit, replay and rebuild all run these functions, so an illegal event can neither be
written nor pass an audit. Each one judges from event fields alone, and raises `IllegalEvent`
before it changes anything.
"""

from collections.abc import Callable
from typing import Any

from .. import events as e
from ..campaign import Campaign
from . import calls, gate, lineage, setup

TRANSITIONS: dict[type, Callable[[Campaign, Any], None]] = {
    e.PolicySet: setup.set_policy,
    e.KindDefined: setup.define_kind,
    e.CriticDefined: setup.define_critic,
    e.BudgetSet: setup.set_budget,
    e.StopRequested: setup.set_stop,
    e.StopCleared: setup.set_stop,
    e.CampaignImported: setup.carry_over_spend,
    e.RunStarted: calls.start_run,
    e.RunEnded: calls.end_run,
    e.RunDeclaredDead: calls.end_run,
    e.JobClaimed: calls.claim,
    e.CallReserved: calls.reserve,
    e.CallFinished: calls.finish,
    e.JobReleased: calls.release,
    e.JobEscalated: calls.escalate,
    e.JobRetried: calls.retry,
    e.JobSubmitted: gate.submit,
    e.JobReviewed: gate.review,
    e.JobCommitted: gate.commit,
    e.JobEnqueued: lineage.enqueue,
    e.JobRowSet: lineage.set_row,
    e.JobSuperseded: lineage.supersede,
    e.JobParked: lineage.park,
    e.JobUnparked: lineage.unpark,
    e.JobWithdrawn: lineage.withdraw,
}
