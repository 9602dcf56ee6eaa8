"""A value that a JSON reader accepts can still be too deep for Python to print."""

import json
import shutil
from pathlib import Path

import pytest

from ralph.application import public_key, seed
from ralph.domain.errors import InputError
from ralph.domain.ledger.receipts import FalseReceipt, Receipt
from support.campaigns import section
from support.commands import in_terminal, ralph
from support.tampering import unguarded


def with_deep(document, field, depth):
    return json.dumps(document | {field: "DEEP"}).replace('"DEEP"', "[" * depth + "]" * depth)


@pytest.mark.parametrize("topic", ["ledger.created", "key.rotated", "anchor.received"])
def test_one_in_a_stored_event_is_damage_and_no_crash(ledger, topic):
    seed(ledger, [section("a")])
    key = public_key(ledger).vkey
    ralph("key", "rotate")
    ralph("anchor", "--to", "anchors")
    ledger.close()
    with unguarded(ledger.path) as database:
        query = "SELECT seq, state FROM events WHERE topic = ?"
        seq, state = database.execute(query, (topic,)).fetchone()
    event = json.loads(state)
    if topic == "anchor.received":
        with pytest.raises(FalseReceipt):
            Receipt.read(with_deep(event, "kind", 1020).encode())
    for field in event:
        copy = shutil.copy(ledger.path, f"{field}.db")
        with unguarded(copy) as database:
            deep = with_deep(event, field, 1020).encode()
            database.execute("UPDATE events SET state = ? WHERE seq = ?", (deep, seq))
        for command in ("audit", "replay"):
            ralph(command, "--db", copy, "--key", key, expect=1)
        for command in ("status", "events"):
            ralph(command, "--db", copy, "--key", key, expect=None)
        if field == "kind":
            assert "Traceback" not in in_terminal("events", "--db", copy, "--key", key)


@pytest.mark.parametrize("field", ["ref", "kind", "depends_on", "payload"])
def test_one_in_a_manifest_is_refused_at_every_depth(ledger, field):
    for depth in (300 * 2**step for step in range(11)):
        Path("jobs.jsonl").write_text(with_deep(section("a"), field, depth))
        with pytest.raises(InputError):
            seed(ledger, "jobs.jsonl")
