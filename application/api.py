"""The public names of `ralph.application`."""

from ..domain.dispatch.calls import CallFailed, ModelClient, Reply, Request, Usage
from ..domain.dispatch.terms import Ending, Failure, Status, Tier
from ..domain.errors import InputError, RalphError, StorageError, VerificationError
from .anchoring.delivery import anchor
from .auditing import Audit, audit
from .custody.backup import backup
from .custody.loop_redaction import redact_loop
from .custody.redaction import redact
from .custody.restoring import restore
from .custody.rotation import rotate_key
from .dispatch.calibrating import calibrate, score_observations
from .dispatch.controls import init, resume, set_budget, stop
from .dispatch.destinations import allow
from .dispatch.dispatcher import Progress
from .dispatch.importing import import_original
from .dispatch.inspection import job_events, jobs, metrics, show
from .dispatch.reviewing import retry, revise, withdraw
from .dispatch.running import RunSummary, run
from .dispatch.seeding import enqueue, seed
from .doctor import doctor as diagnose
from .exporting.exporter import export, results
from .exporting.verifying import verify
from .forensics.loop_stories import replay_loop
from .forensics.rebuilding import rebuild
from .forensics.replaying import replay
from .forensics.reporting import write_report
from .forensics.stories import replay_job
from .forensics.tracing import trace
from .ledger.handle import Ledger
from .ledger.inspection import checkpoint, events, public_key, raw_events
from .loop.cancelling import cancel_loop
from .loop.progress import LoopProgress
from .loop.running import LoopSummary, resume_loop, run_loop
from .overview import status

__all__ = [
    "Audit",
    "CallFailed",
    "Ending",
    "Failure",
    "InputError",
    "Ledger",
    "LoopProgress",
    "LoopSummary",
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
    "allow",
    "anchor",
    "audit",
    "backup",
    "calibrate",
    "cancel_loop",
    "checkpoint",
    "diagnose",
    "enqueue",
    "events",
    "export",
    "import_original",
    "init",
    "job_events",
    "jobs",
    "metrics",
    "public_key",
    "raw_events",
    "rebuild",
    "redact",
    "redact_loop",
    "replay",
    "replay_job",
    "replay_loop",
    "restore",
    "results",
    "resume",
    "resume_loop",
    "retry",
    "revise",
    "rotate_key",
    "run",
    "run_loop",
    "score_observations",
    "seed",
    "set_budget",
    "show",
    "status",
    "stop",
    "trace",
    "verify",
    "withdraw",
    "write_report",
]
