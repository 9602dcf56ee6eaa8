"""The second process of a large audit: `python -m` this."""

import gc
from collections.abc import Iterator

from ...adapters import second_core
from ...adapters.store import open_store
from .content_audit import ContentAuditor, ContentFindings, Stretch
from .storage_audit import check_file


def check(address: str, stretches: Iterator[Stretch]) -> ContentFindings:
    """The commitments come from the replay, so it matters not that this view may be a later one."""
    with open_store(address).snapshot() as snapshot:
        auditor = ContentAuditor(snapshot)
        auditor.findings.violations += check_file(snapshot)
        for stretch in stretches:
            auditor.check(stretch)
    return auditor.findings


if __name__ == "__main__":
    gc.set_threshold(100_000)  # A stretch is thousands of objects, and no cycles.
    second_core.serve(check)
