"""The public names of `ralph.application`."""

from ..domain.dispatch.calls import CallFailed, ModelClient, Reply, Request, Usage
from ..domain.dispatch.terms import Ending, Failure, Status, Tier
from ..domain.errors import InputError, RalphError, StorageError, VerificationError
from .auditing import Audit, audit
from .dispatch.controls import init, resume, set_budget, stop
from .dispatch.dispatcher import Progress
from .dispatch.inspection import job_events, jobs, metrics, show
from .dispatch.reviewing import retry, revise, withdraw
from .dispatch.running import RunSummary, run
from .dispatch.seeding import enqueue, seed
from .exporting import results
from .ledger.handle import Ledger
from .ledger.inspection import checkpoint, events, public_key, raw_events
from .overview import status

__all__ = [
    "Audit",
    "CallFailed",
    "Ending",
    "Failure",
    "InputError",
    "Ledger",
    "ModelClient",
    "Progress",
    "RalphError",
    "Reply",
    "Request",
    "RunSummary",
    "Status",
    "StorageError",
    "Tier",
    "Usage",
    "VerificationError",
    "audit",
    "checkpoint",
    "enqueue",
    "events",
    "init",
    "job_events",
    "jobs",
    "metrics",
    "public_key",
    "raw_events",
    "results",
    "resume",
    "retry",
    "revise",
    "run",
    "seed",
    "set_budget",
    "show",
    "status",
    "stop",
    "withdraw",
]
