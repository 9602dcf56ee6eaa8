"""A large audit shares its work with a second process, and misses nothing by it."""

import pickle
import sys
from itertools import cycle

import pytest

from ralph.adapters.second_core import SecondCore
from ralph.application import audit, auditing, public_key, redact, run, seed
from ralph.domain.ledger.content import Content
from ralph.domain.ledger.note import VerifierKey
from support.campaigns import Scripted, assembly, section
from support.tampering import rechain, unguarded

TAKE_BACK = SecondCore.take_back


@pytest.fixture
def shared_out(ledger, monkeypatch):
    """Every stretch goes to the helper. Returns what it found, an entry for each audit."""
    seed(ledger, [section("gone"), section("a"), assembly("all", ["a", "gone"]), assembly("z")])
    run(ledger, Scripted())
    redact(ledger, "gone", reason="Asked to.")
    ledger.close()
    alone = audit(ledger)
    found, real = [], SecondCore.result
    monkeypatch.setattr(auditing, "_EVENTS_WORTH_A_SECOND_CORE", 0)
    monkeypatch.setattr(auditing, "STRETCH_EVENTS", 7)
    monkeypatch.setattr(auditing.second_core, "is_available", lambda: True)
    monkeypatch.setattr(SecondCore, "has_room", lambda _: True)
    monkeypatch.setattr(SecondCore, "take_back", lambda _: ())
    monkeypatch.setattr(SecondCore, "result", lambda self: found.append(real(self)) or found[-1])
    return alone, found


def test_it_gives_the_same_findings_as_one_process(ledger, shared_out):
    alone, found = shared_out
    assert audit(ledger) == alone and alone.clean
    assert len(found[0].absent) == alone.redacted and found[0].unchecked_claims == 2


def test_the_helper_sees_edited_content_and_the_alarm_is_raised(ledger, shared_out):
    with unguarded(ledger.path) as database:
        database.execute("UPDATE content SET salt = zeroblob(32) WHERE seq = 3")
    assert [(each.rule, each.seq) for each in audit(ledger).violations] == [("content", 3)]
    assert [each.seq for each in shared_out[1][0].violations] == [3]


def test_the_helper_sees_a_resigned_result_that_is_not_the_reply(ledger, shared_out):
    key = public_key(ledger).vkey
    with unguarded(ledger.path) as database:
        sql = "SELECT seq, salt, body FROM content JOIN events USING (seq) WHERE topic = ?"
        *_, (seq, salt, body) = database.execute(sql, ["job.reviewed"])
        forged = Content(salt, body.replace(b"0.1", b"0.0"))
        database.execute("UPDATE content SET body = ? WHERE seq = ?", (forged.body, seq))

        def edit(event):
            if event["seq"] == seq:
                event["content"] = forged.commitment

        rechain(database, edit, ledger.keyring.signer(VerifierKey.parse(key)))
    assert "verdict" in {each.rule for each in audit(ledger).violations}
    assert [each.rule for each in shared_out[1][0].violations] == ["verdict"]


def test_a_helper_that_fails_is_no_pass_and_no_false_alarm(ledger, shared_out, monkeypatch):
    monkeypatch.setattr(auditing, "HELPER", "no.such.module")
    assert audit(ledger) == shared_out[0] and shared_out[1] == [None]
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert audit(ledger) == shared_out[0]


def test_the_two_can_take_turns(ledger, shared_out, monkeypatch):
    turns = cycle([False, False, True])
    monkeypatch.setattr(SecondCore, "has_room", lambda _: next(turns))
    assert audit(ledger) == shared_out[0] and shared_out[1][0].violations == []


def test_what_the_helper_has_not_come_to_is_taken_back_and_checked(ledger, shared_out, monkeypatch):
    monkeypatch.setattr(SecondCore, "take_back", TAKE_BACK)
    monkeypatch.setattr(SecondCore, "send", lambda self, it: self._waiting.append(pickle.dumps(it)))
    assert audit(ledger) == shared_out[0] and shared_out[1][0].unchecked_claims == 0
