"""The schema in SQLite. Triggers catch accidents; audit catches the rest."""

import sqlite3
from contextlib import closing

from .. import schema
from ..schema import APPEND_ONLY, BY_STREAM, DERIVED, LOG

_APPEND_ONLY = f"SELECT RAISE(ABORT, '{APPEND_ONLY}')"

GUARDS = (
    BY_STREAM,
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


def create(connection: sqlite3.Connection) -> None:
    for statement in (*LOG, *GUARDS, *DERIVED):
        connection.execute(statement)


def differences(connection: sqlite3.Connection) -> list[str]:
    """Each table, index or trigger that is not as `create` makes it, in words."""
    with closing(sqlite3.connect(":memory:")) as model:
        create(model)
        return schema.differences(_objects(model), _objects(connection))


def _objects(connection: sqlite3.Connection) -> dict[str, str]:
    rows = connection.execute("SELECT type, name, sql FROM sqlite_master")
    return {f"{kind} {name}": sql or "" for kind, name, sql in rows}
