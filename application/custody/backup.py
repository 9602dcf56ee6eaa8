"""Write one audited copy of the ledger."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...adapters.store.address import require_path
from ...adapters.store.backups import Tally, backing_up
from ...domain.errors import VerificationError
from ..anchoring.settings import trust_with_anchors
from ..auditing import examine, require_clean
from ..ledger.handle import Ledger, PathName
from ..ledger.writer import os_errors_named


@dataclass(frozen=True)
class Backup:
    backup: Path
    origin: str
    vkey: str
    """What `restore` needs on a machine that does not know the ledger."""
    events: int
    chain_head: str
    checks: dict[str, bool]
    """A copy that fails one is not kept."""


def backup(ledger: Ledger, out: PathName, *, force: bool = False) -> Backup:
    """It holds no private key. What is audited is the copy, before it takes its name."""
    require_path(os.fspath(out), "a backup is a SQLite file, which `ralph restore` can move on")
    target, trust = Path(out).absolute(), trust_with_anchors(ledger)
    with (
        os_errors_named(),
        backing_up(ledger.store, target, replace=force) as (copy, source),
        copy.snapshot() as snapshot,
    ):
        findings, history = examine(snapshot, trust)
        require_clean(findings, "backup refused, because the audit is not clean")
        copied = Tally.of(snapshot)
        broken = {violation.rule for violation in findings.violations}
        checks = {
            "integrity_check": "integrity" not in broken,
            "user_version_match": "schema" not in broken,
            "jobs_count_match": copied.jobs == source.jobs,
            "events_count_match": copied.events == source.events,
            "chain_head_match": copied.heads == source.heads,
        }
        if failed := [name for name, passed in checks.items() if not passed]:
            raise VerificationError(f"backup refused, because the copy fails {', '.join(failed)}")
    keys, chain = history.keys, history.state.chain
    return Backup(target, keys.origin, str(keys.key), chain.tree.size, chain.head, checks)
