"""Even with the key, a history that breaks a rule cannot be written, nor pass an audit."""

import json

import pytest

from ralph.application import Ledger, audit, public_key, run, seed
from ralph.domain.dispatch import events as e
from ralph.domain.dispatch.terms import Outcome, Tier
from ralph.domain.ledger.content import Content
from ralph.domain.ledger.note import VerifierKey
from ralph.domain.ledger.violations import IllegalEvent
from support.campaigns import Scripted, assembly, section
from support.tampering import rechain, unguarded


@pytest.fixture
def forge(ledger):
    """Edit the last event of a type, and maybe content. Re-sign, and audit with the key alone."""
    seed(ledger, [section("a"), assembly("all", ["a"])])
    run(ledger, Scripted())
    vkey = public_key(ledger).vkey
    signer = ledger.keyring.signer(VerifierKey.parse(vkey))
    ledger.close()

    def forged(changes, replace_text=None):
        with unguarded(ledger.path) as database:
            commitments = {}
            for seq, salt, body in database.execute("SELECT * FROM content").fetchall():
                new = Content(salt, body.replace(*replace_text) if replace_text else body)
                database.execute("UPDATE content SET body = ? WHERE seq = ?", (new.body, seq))
                commitments[Content(salt, body).commitment] = new.commitment

            def edit(event):
                for field in ("content", "result"):
                    if field in event:
                        event[field] = commitments[event[field]]
                event.update(changes.get((event["type"], event.get("job")), {}))

            rechain(database, edit, signer)
        return {found.rule for found in audit(Ledger(ledger.path, keys=[vkey])).violations}

    return forged


def test_resigning_an_unchanged_history_breaks_no_rule(forge):
    assert forge({}) == set()


LIMITS = {"max_calls": 2, "max_input_chars": 10**9}
STRICT = {"rules_version": 1, "confidence_floor": "0.95", "pass_risk": "0.05"}


@pytest.mark.parametrize(
    ("event", "job", "fields", "rule"),
    [
        ("job.reviewed", 2, {"verdict": "FAIL"}, "gate"),
        ("job.reviewed", 2, {"risk": "0.3"}, "gate"),
        ("job.reviewed", 2, {"verdict": "CONDITIONAL_PASS", "critical_issues": 1}, "gate"),
        ("job.reviewed", 2, {"result": "0" * 64}, "gate"),
        ("job.reviewed", 2, {"risk": "0.2"}, "verdict"),
        ("job.committed", 2, {"result": "0" * 64}, "gate"),
        ("job.committed", 1, {"confidence": "0.69"}, "gate"),
        ("job.committed", 1, {"confidence": "0.99"}, "result"),
        ("policy.set", None, {"policy": STRICT}, "gate"),
        ("kind.defined", None, {"gated": True}, "gate"),
        ("budget.set", None, {"limits": LIMITS}, "budget"),
        ("run.started", None, {"limits": LIMITS}, "budget"),
        ("run.started", None, {"limits": {"max_nanousd": 5}}, "budget"),
        ("call.reserved", 1, {"input_chars": 10**9}, "budget"),
        ("call.reserved", 2, {"inputs": {"prompt": 1, "payload": 1}}, "inputs"),
        ("call.finished", 1, {"call": 0}, "reservation"),
        ("call.finished", 1, {"outcome": "rejected_output"}, "transition"),
        ("job.claimed", 2, {"tier": "T1_extract"}, "transition"),
        ("job.claimed", 1, {"run": "0" * 32}, "transition"),
        ("job.enqueued", 2, {"depends_on": [2]}, "dependency"),
        ("job.enqueued", 2, {"key": "manifest:a"}, "transition"),
        ("job.claimed", 1, {"version": 9}, "event_header"),
        ("job.claimed", 1, {"surprise": 1}, "event_format"),
        ("call.finished", 1, {"latency_ms": 1.5}, "event_format"),
    ],
)
def test_a_resigned_history_that_breaks_a_rule_fails_the_audit(forge, event, job, fields, rule):
    assert rule in forge({(event, job): fields})


def test_a_resigned_result_with_an_invented_quote_fails_the_audit(forge):
    assert "result" in forge({}, (b'40 people"', b'90 people"'))


def test_a_resigned_result_that_the_model_never_gave_fails_the_audit(forge):
    assert forge({}, (b'"viability_score":60', b'"viability_score":99')) == {"result"}


@pytest.mark.parametrize(
    "shortcut",
    [
        e.JobCommitted(job=1, confidence="0.9").holding(b"{}"),
        e.JobSubmitted(job=1, confidence="0.9").holding(b"{}"),
        e.JobClaimed(job=1, run="0" * 32, tier=Tier.T2),
        e.JobUnparked(job=1),
        e.JobWithdrawn(job=99),
        e.CallFinished(job=1, call=1, tier=Tier.T3, outcome=Outcome.SUCCEEDED, latency_ms=0),
    ],
)
def test_a_writer_cannot_store_an_illegal_event(ledger, shortcut):
    seed(ledger, [assembly("all")])
    before = audit(ledger)
    with pytest.raises(IllegalEvent), ledger.transaction() as transaction:
        transaction.append(shortcut)
    assert audit(ledger) == before
    assert run(ledger, Scripted()).status_counts == {"committed": 1}


def test_a_newer_format_is_refused_by_name(ledger):
    seed(ledger, [section("a")])
    ledger.close()
    with unguarded(ledger.path) as database:
        first = json.loads(database.execute("SELECT state FROM events").fetchone()[0])
        newer = json.dumps(first | {"format": 2}).encode()
        database.execute("UPDATE events SET state = ? WHERE seq = 0", (newer,))
    with pytest.raises(Exception, match=r"format 2.*upgrade Ralph"):
        audit(ledger)
