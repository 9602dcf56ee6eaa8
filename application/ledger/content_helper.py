"""The second process of a large audit: `python -m` this, and send the ledger's address."""

import gc
from collections.abc import Iterator
from typing import Any

from ...adapters import second_core
from ...adapters.store import open_store
from ...domain.ledger.content import Commitments
from .content_audit import ContentAuditor, ContentFindings
from .storage_audit import check_file


def check(work: Iterator[Any]) -> ContentFindings:
    """The commitments come from the replay, so it matters not that this view may be a later one."""
    commitments = Commitments()
    with open_store(next(work)).snapshot() as snapshot:
        auditor = ContentAuditor(snapshot, commitments)
        auditor.findings.violations += check_file(snapshot)
        for news, stretch in work:
            commitments.extend(news)
            auditor.check(stretch)
    return auditor.findings


if __name__ == "__main__":
    gc.freeze()
    second_core.serve(check)
