"""Write one audited copy of the ledger."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...adapters.store.address import require_path
from ...adapters.store.backups import backing_up
from ..anchoring.settings import trust_with_anchors
from ..auditing import examine, require_clean
from ..ledger.handle import Ledger, PathName
from ..ledger.writer import os_errors_named


@dataclass(frozen=True)
class Backup:
    file: Path
    origin: str
    vkey: str
    """What `restore` needs on a machine that does not know the ledger."""
    events: int
    chain_head: str


def backup(ledger: Ledger, out: PathName, *, force: bool = False) -> Backup:
    """It holds no private key. What is audited is the copy, before it takes its name."""
    require_path(os.fspath(out), "a backup is a SQLite file, which `ralph restore` can move on")
    target, trust = Path(out).absolute(), trust_with_anchors(ledger)
    with (
        os_errors_named(),
        backing_up(ledger.store, target, replace=force) as copy,
        copy.snapshot() as snapshot,
    ):
        findings, history = examine(snapshot, trust)
        require_clean(findings, "backup refused, because the audit is not clean")
    keys, chain = history.keys, history.state.chain
    return Backup(target, keys.origin, str(keys.key), chain.tree.size, chain.head)
