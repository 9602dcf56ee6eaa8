"""Read a database of the original dispatcher, from one snapshot and without writing to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from pydantic import ValidationError

from ..domain import validation
from ..domain.dispatch import original
from ..domain.dispatch.original import (
    OldBudget,
    OldCampaign,
    OldDependency,
    OldEvent,
    OldJob,
    OldRow,
)
from ..domain.errors import InputError
from . import files
from .store.sqlite import SqliteStore
from .store.sqlite.connection import connect_to_read


def read_original(path: Path) -> OldCampaign:
    store = SqliteStore(path)  # The original keeps its run lock in the same place.
    if not files.is_file(store.path):
        raise InputError(f"{path}: no such file; name the original dispatcher's database")
    if store.run_is_alive():
        raise InputError(f"{path} is in use by a run that may yet spend more; stop that run first")
    try:
        with closing(connect_to_read(store.path)) as connection:
            connection.execute("BEGIN")
            return _Database(connection, path).campaign()
    except sqlite3.Error as error:
        raise InputError(f"{path}: {_in_words(error)}") from None


def _in_words(error: sqlite3.Error) -> str:
    code = getattr(error, "sqlite_errorcode", None)
    if code == sqlite3.SQLITE_NOTADB:
        return "not a SQLite database; restore a dump first, with `sqlite3 old.db < dump.sql`"
    # Python's own message for text that is not UTF-8 quotes the text, which may hold a secret.
    cause = str(error).partition(" with text ")[0]
    return f"SQLite cannot read it ({cause}); check its permissions, or import a backup"


class _Database:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self._path = connection, path
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self._tables = {name for (name,) in tables}

    def campaign(self) -> OldCampaign:
        if {"head", "tree"} <= self._tables:
            raise InputError(f"{self._path} is a Ralph ledger already; see `ralph restore`")
        if not self._columns("jobs") >= {"id", "kind", "tier", "payload", "status"}:
            raise InputError(
                f"{self._path} lacks the original dispatcher's jobs table; name its dispatch.db"
            )
        return OldCampaign(
            # A restored dump has lost its `user_version`.
            version=2 if "campaign_budget" in self._tables else 1,
            log=original.check_chain(self._rows("events", OldEvent), str(self._path)),
            jobs=list(self._rows("jobs", OldJob)),
            dependencies=list(self._rows("job_dependencies", OldDependency)),
            budget=next(self._rows("campaign_budget", OldBudget), OldBudget()),
        )

    def _columns(self, table: str) -> set[str]:
        if table not in self._tables:
            return set()
        return {column[1] for column in self._connection.execute(f"PRAGMA table_info({table})")}

    def _rows[RowT: OldRow](self, table: str, shape: type[RowT]) -> Iterator[RowT]:
        """By column name: a migrated database has them in another order."""
        names = sorted(self._columns(table) & shape.model_fields.keys())
        if not names:
            return
        query = f"SELECT rowid, {', '.join(names)} FROM {table} ORDER BY rowid"
        for rowid, *values in self._connection.execute(query):
            try:
                yield shape.model_validate(dict(zip(names, values, strict=True)))
            except ValidationError as error:
                raise InputError(
                    f"{self._path}: row {rowid} of {table} is damaged: "
                    f"{validation.problems(error)[0]}; import a backup"
                ) from None
