"""The second process of a large audit: `python -m` this, with the ledger's path."""

import gc
import sys
from collections.abc import Iterator
from pathlib import Path

from ...adapters import second_core
from ...adapters.store.sqlite import SqliteStore
from ...domain.ledger.content import Commitments
from .content_audit import ContentAuditor, ContentFindings, Stretch
from .storage_audit import check_file


def check(work: Iterator[tuple[Commitments, Stretch]]) -> ContentFindings:
    """The commitments come from the replay, so it matters not that this view may be a later one."""
    commitments = Commitments()
    with SqliteStore(Path(sys.argv[1])).snapshot() as snapshot:
        auditor = ContentAuditor(snapshot, commitments)
        auditor.findings.violations += check_file(snapshot)
        for news, stretch in work:
            commitments.extend(news)
            auditor.check(stretch)
    return auditor.findings


if __name__ == "__main__":
    gc.freeze()
    second_core.serve(check)
