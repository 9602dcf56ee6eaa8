"""Even with the key, a completion that was not earned cannot pass an audit."""

import shutil
from itertools import count

import pytest

from ralph.application import InputError, Ledger, audit, backup, public_key
from ralph.domain.ledger.content import Content
from ralph.domain.ledger.note import VerifierKey
from ralph.domain.ledger.violations import IllegalEvent
from ralph.domain.loop import events as e
from support.loops import loop
from support.tampering import rechain, unguarded

OTHER_TREE = "1" * 40


@pytest.fixture
def forge(project, tmp_path):
    """Change every event of a type, or text in all content. Re-sign, and audit."""
    loop()
    with Ledger() as ledger:
        vkey = public_key(ledger).vkey
        signer = ledger.keyring.signer(VerifierKey.parse(vkey))
        genuine, numbers = backup(ledger, tmp_path / "genuine.db").backup, count()

    def forged(type=None, fields=(), replace=(b"", b"")):
        copy = tmp_path / f"forged-{next(numbers)}.db"
        shutil.copy(genuine, copy)
        with unguarded(copy) as database:
            commitments = {}
            for seq, salt, body in database.execute("SELECT * FROM content").fetchall():
                new = Content(salt, body.replace(*replace))
                database.execute("UPDATE content SET body = ? WHERE seq = ?", (new.body, seq))
                commitments[Content(salt, body).commitment] = new.commitment

            def edit(event):
                if "content" in event:
                    event["content"] = commitments[event["content"]]
                event.update(fields if event["type"] == type else {})

            rechain(database, edit, signer)
        return {found.rule for found in audit(Ledger(copy, keys=[vkey])).violations}

    return forged


FORGED_EVENTS = [
    ("loop.completed", {"tree": OTHER_TREE}, "gate"),
    ("loop.judged", {"tree": OTHER_TREE}, "gate"),
    ("loop.judged", {"verdict": "fail"}, "gate"),
    ("loop.judged", {"criteria_met": 0}, "gate"),
    ("loop.checked", {"passed": 0}, "gate"),
    ("loop.checked", {"protected": 1}, "gate"),
    ("loop.checked", {"tests_changed": True}, "checks"),
    ("loop.agent_returned", {"tree": OTHER_TREE}, "gate"),
    ("loop.agent_returned", {"outcome": "timed_out"}, "gate"),
    ("loop.agent_called", {"iteration": 2}, "transition"),
    ("loop.agent_called", {"reserved_nanousd": 1}, "budget"),
]


def test_a_forged_event_is_named(forge):
    assert forge() == set()
    for type, fields, rule in FORGED_EVENTS:
        assert rule in forge(type, fields), (type, fields)


FORGED_CONTENT = [
    (b'"exit_code":0,"output"', b'"exit_code":1,"output"', "checks"),
    (b'"command":"grep', b'"command":"true', "checks"),
    (rb"\"NO\"", rb"\"YES\"", "verdict"),
    (b'"kind":"AC"', b'"kind":"NG"', "loop"),
]


def test_content_that_disagrees_with_its_event_is_named(forge):
    for old, new, rule in FORGED_CONTENT:
        assert rule in forge(replace=(old, new)), new


def test_the_first_terminal_event_wins_and_loops_are_found_by_name(project):
    loop_id = loop().json["id"]
    with Ledger() as ledger:
        with pytest.raises(IllegalEvent, match="is complete"), ledger.transaction() as transaction:
            transaction.append(e.LoopCancelled(loop=loop_id))
        with ledger.transaction() as transaction:
            loops = transaction.state.loops
    assert loops.named("newest") is loops.named(loop_id[:3].upper()) is loops.by_id[loop_id]
    with pytest.raises(InputError, match=loop_id):
        loops.named("z")
