"""The tables. Triggers catch accidents; audit catches the rest."""

import sqlite3
from contextlib import closing

_APPEND_ONLY = "SELECT RAISE(ABORT, 'the ledger is append-only')"

# The columns of `events`, but for `seq`, are named as the eventsourcing library expects.
LOG = (
    """CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    originator_id TEXT NOT NULL,
    originator_version INTEGER NOT NULL,
    topic TEXT NOT NULL,
    state BLOB NOT NULL)""",
    """CREATE TABLE content (
    seq INTEGER PRIMARY KEY REFERENCES events,
    salt BLOB NOT NULL,
    body BLOB NOT NULL)""",
    "CREATE TABLE head (note BLOB NOT NULL)",
)

GUARDS = (
    "CREATE UNIQUE INDEX events_by_stream ON events (originator_id, originator_version)",
    *(
        f"CREATE TRIGGER {table}_no_{verb.lower()} BEFORE {verb} ON {table} "
        f"BEGIN {_APPEND_ONLY}; END"
        for table in ("events", "content")
        for verb in ("UPDATE", "DELETE")
    ),
    # REPLACE deletes without firing a DELETE trigger.
    f"""CREATE TRIGGER events_no_replace BEFORE INSERT ON events
    WHEN EXISTS (SELECT 1 FROM events WHERE seq = NEW.seq) OR EXISTS (SELECT 1 FROM events
        WHERE originator_id = NEW.originator_id AND originator_version = NEW.originator_version)
    BEGIN {_APPEND_ONLY}; END""",
    f"""CREATE TRIGGER content_no_replace BEFORE INSERT ON content
    WHEN EXISTS (SELECT 1 FROM content WHERE seq = NEW.seq)
    BEGIN {_APPEND_ONLY}; END""",
)

DERIVED = (
    """CREATE TABLE tree (
    size INTEGER NOT NULL,
    level INTEGER NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (size, level)) WITHOUT ROWID""",
    """CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    root INTEGER NOT NULL,
    ref TEXT,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    tier TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    reason TEXT,
    generation INTEGER NOT NULL,
    replacement INTEGER,
    depends_on TEXT NOT NULL,
    payload INTEGER NOT NULL,
    brief INTEGER,
    reply INTEGER,
    result INTEGER,
    verdict INTEGER,
    explanation INTEGER)""",
    "CREATE INDEX jobs_by_ref ON jobs (ref)",
    "CREATE INDEX jobs_by_status ON jobs (status)",
    """CREATE TABLE loops (
    seq INTEGER PRIMARY KEY,
    work_tree TEXT NOT NULL,
    document BLOB NOT NULL)""",
    "CREATE TABLE summary (name TEXT PRIMARY KEY, document BLOB NOT NULL) WITHOUT ROWID",
)


def create(connection: sqlite3.Connection) -> None:
    for statement in (*LOG, *GUARDS, *DERIVED):
        connection.execute(statement)


def differences(connection: sqlite3.Connection) -> list[str]:
    """Each table, index or trigger that is not as `create` makes it, in words."""
    with closing(sqlite3.connect(":memory:")) as model:
        create(model)
        expected = _objects(model)
    found = _objects(connection)
    return [
        f"the {name} is {_difference(expected.get(name), found.get(name))}"
        for name in sorted(expected.keys() | found.keys())
        if expected.get(name) != found.get(name)
    ]


def _objects(connection: sqlite3.Connection) -> dict[str, str]:
    rows = connection.execute("SELECT type, name, sql FROM sqlite_master")
    return {f"{kind} {name}": sql or "" for kind, name, sql in rows}


def _difference(expected: str | None, found: str | None) -> str:
    return "missing" if found is None else "not Ralph's" if expected is None else "altered"
