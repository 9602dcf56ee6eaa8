import sqlite3
from contextlib import closing

import pytest

from ralph.application import audit, checkpoint, raw_events, run, seed
from ralph.projections.tables import TABLES
from support.campaigns import Scripted, section
from support.commands import ralph
from support.tampering import rechain, unguarded

UNLOCK = "DROP TRIGGER events_no_update;"
HARM = [
    "".join(f"DROP TABLE {name};" for name in ("tree", *(table.name for table in TABLES))),
    *(f"DELETE FROM {table.name}" for table in TABLES if table.name in ("jobs", "summary")),
    "UPDATE jobs SET status = 'committed'; UPDATE tree SET digest = x'00'",
    "INSERT INTO tree VALUES (9999, 4, x'00'); INSERT INTO summary VALUES ('more', x'00')",
    "ALTER TABLE jobs DROP COLUMN reason; DROP INDEX events_by_stream",
    "ALTER TABLE jobs RENAME TO old; CREATE VIEW jobs AS SELECT * FROM old",
    'CREATE TABLE "odd "" one" (id INTEGER PRIMARY KEY AUTOINCREMENT, a UNIQUE); ANALYZE',
    "CREATE TRIGGER spy AFTER UPDATE ON events BEGIN DELETE FROM head; END;"
    f"{UNLOCK} DROP TRIGGER spy; UPDATE events SET topic = 'x' WHERE seq = 9;"
    "CREATE TRIGGER spy AFTER UPDATE ON events BEGIN DELETE FROM head; END",
    f"{UNLOCK} UPDATE events SET originator_version = originator_version + 1000, topic = 7",
    f"{UNLOCK} UPDATE events SET originator_id = CAST(x'ff' AS TEXT) WHERE seq = 20",
    "ALTER TABLE events ADD COLUMN more; ALTER TABLE content ADD COLUMN more",
    "PRAGMA writable_schema=ON; UPDATE sqlite_master SET sql = "
    "'CREATE INDEX jobs_by_ref ON jobs (kind)' WHERE name = 'jobs_by_ref'",
]


def dump(ledger):
    with closing(sqlite3.connect(ledger.path)) as database:
        return list(database.iterdump())


@pytest.mark.parametrize("harm", HARM)
def test_rebuild_makes_the_audit_clean_again_and_appends_nothing(eventful, harm):
    before = [*raw_events(eventful)], checkpoint(eventful)
    with closing(sqlite3.connect(eventful.path)) as database:
        database.executescript(harm)
    assert not audit(eventful).clean
    ralph("rebuild")
    assert audit(eventful).violations == []
    assert ([*raw_events(eventful)], checkpoint(eventful)) == before


@pytest.mark.parametrize(
    "forge",
    [
        lambda db: rechain(db, lambda event: event.update(actor="operator:forger")),
        lambda db: db.execute("DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)"),
        lambda db: db.execute("UPDATE events SET state = x'7b7d' WHERE seq = 30"),
        lambda db: db.execute("UPDATE content SET body = x'7b7d' WHERE seq > 30"),
        lambda db: db.execute("DELETE FROM head"),
    ],
)
def test_rebuild_changes_nothing_on_a_log_that_does_not_verify(eventful, forge):
    with unguarded(eventful.path) as database:
        forge(database)
        database.execute("DROP TABLE jobs")
    before = dump(eventful)
    assert "does not verify" in ralph("rebuild", expect=1).err
    assert dump(eventful) == before


def test_rebuild_wants_a_key_from_outside_but_no_private_one(eventful, monkeypatch):
    key = ralph("key", "show").json["vkey"]
    monkeypatch.setenv("RALPH_HOME", "elsewhere")
    ralph("rebuild", expect=1)
    assert ralph("rebuild", "--key", key).json["rows"]["jobs"] == 7


def test_an_open_writer_carries_on_after_a_rebuild(ledger):
    seed(ledger, [section("who")])
    ralph("rebuild")
    assert run(ledger, Scripted()).status_counts == {"committed": 1}
    assert audit(ledger).clean


def test_the_index_of_a_key_change_is_repaired_too(eventful):
    ralph("key", "rotate")
    with unguarded(eventful.path) as database:
        database.execute("UPDATE events SET originator_id = 'x' WHERE topic = 'key.rotated'")
    assert ralph("rebuild").json["events_reindexed"] == 1
    assert ralph("replay", "--job", "who").json["scope"] == "whole_chain"


def test_rebuild_creates_no_ledger(tmp_path):
    ralph("rebuild", "--db", "typo.db", expect=2)
    assert list(tmp_path.glob("typo*")) == []
