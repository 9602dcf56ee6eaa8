"""What only a whole audit sees, in a ledger whose signature and chain are sound."""

import json
from pathlib import Path

import pytest

from ralph.application import Ledger, audit
from ralph.application.dispatch.result_audit import ValidVerdict
from ralph.domain.dispatch.replies import read_verdict
from ralph.domain.ledger.content import Content
from ralph.domain.ledger.events import ContentRedacted
from support import tampering
from support.campaigns import verdict
from support.custody import broken_rules, save_checkpoint, signer, vkey, work


def test_a_checkpoint_that_the_auditor_holds_anchors_the_history():
    work("a")
    found = audit(Ledger("ralph.db", checkpoints=[save_checkpoint("kept.checkpoint")]))
    assert (found.assurance, found.events_past_anchor) == ("anchored", 0)


def test_a_file_whose_structure_is_damaged_fails_though_every_row_reads():
    work("a")
    with Path("ralph.db").open("r+b") as file:
        file.seek(36)  # The header's count of free pages.
        file.write((99).to_bytes(4))
    assert broken_rules() == {"integrity"}


def test_signed_events_that_are_not_canonical_fail(monkeypatch):
    work("a")
    key, trusted = signer(), vkey()
    monkeypatch.setattr(tampering, "canonical", lambda event: json.dumps(event).encode())
    with tampering.unguarded("ralph.db") as database:
        tampering.rechain(database, signer=key)
    assert "event_format" in broken_rules("--key", trusted)


def test_a_redaction_of_a_job_that_never_was_fails():
    work("a")
    with Ledger("ralph.db") as ledger, ledger.transaction() as transaction:
        transaction.append(ContentRedacted(subject="job/9", erased=()).holding(b"why"))
    assert broken_rules() == {"redaction"}


@pytest.mark.parametrize(("issue", "rule"), [("a typo", None), ("a softer word", "verdict")])
def test_the_stored_verdict_has_the_critics_own_words(issue, rule):
    contents = {1: verdict(minor=["a typo"]).encode(), 2: read_verdict(verdict(minor=[issue])).body}
    claim = ValidVerdict(seq=2, job=1, reply=1, recorded=("PASS", 0.1, 0, 1))
    violation = claim.check(lambda seq: Content(b"", contents[seq]))
    assert (violation and violation.rule) == rule
