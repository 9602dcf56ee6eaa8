"""Connect with the settings that durability needs, and put the server's errors in Ralph's terms.

A client that stalls between the messages of a pipeline is timed out by nothing on the server. So
each round trip is one script or one prepared statement, and never a pipeline.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from ....domain.errors import RalphError, StorageError
from ....domain.ledger.violations import Refused, Violation
from .heartbeat import Heartbeat, lease_seconds
from .login import Login

Rows = list[tuple[Any, ...]]

# Every query has an index, and a plan that was cached while a table was small must use it too.
_SETTINGS = """
    SET search_path = ralph; SET row_security = off; SET enable_seqscan = off; SET jit = off;
    SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    SET default_transaction_isolation = 'read committed'; SET tcp_user_timeout = {lease_ms};
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'"""
_NO_PRIVILEGE = "42501"
# The classes of SQLSTATE that mean trouble with the server, as opposed to damage in the ledger.
_MACHINE_FAULTS = ("08", "25", "28", "3D", "40", "53", "54", "55", "57", "58")


class LockTimeout(StorageError):
    pass


class Connection:
    def __init__(self, login: Login, lease: int) -> None:
        self.holds_a_lock = False
        self._place, self._lease = login.place, lease
        self._heartbeat: Heartbeat | None = None
        parameters: dict[str, Any] = login.parameters
        with self._errors_named():
            self._raw = psycopg.connect(autocommit=True, **parameters)
        self.script(_SETTINGS.format(lease_ms=lease * 1000))

    @property
    def is_lost(self) -> bool:
        return self._raw.closed

    def script(self, sql: str) -> Rows:
        """Any number of statements with no values, in one round trip. The rows are the last's."""
        with self._errors_named():
            cursor = self._raw.execute(sql.encode(), prepare=False)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.rownumber is not None else []

    def query(self, sql: str, *values: object, prepare: bool = True) -> Rows:
        """Values are bound to `?`, so they stay out of the server's error log and activity view."""
        with self._errors_named():
            statement = sql.replace("?", "%b").encode()
            cursor = self._raw.execute(statement, values, prepare=prepare, binary=True)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def commit(self) -> None:
        with self._errors_named():
            if self._raw.execute("COMMIT", prepare=False).statusmessage != "COMMIT":
                raise StorageError(f"{self._place}: the server rolled the transaction back")

    def keep_talking(self) -> None:
        """Deciding may take longer than the server lets a silent holder keep the lock."""
        self.holds_a_lock = True
        self._heartbeat = self._heartbeat or Heartbeat(self._lease, self._ping)

    def close(self) -> None:
        if self._heartbeat:
            self._heartbeat.stop()
        self._raw.close()

    def _ping(self) -> None:
        if self.holds_a_lock:
            self.script("SELECT 1")

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise _named(error, self._place) from error


class Server:
    """Lends connections, and keeps them between uses. It may be shared between threads."""

    def __init__(self, login: Login) -> None:
        self.lease_seconds = lease_seconds()
        self._login = login
        self._idle: list[Connection] = []

    def ask(self, script: str) -> Rows:
        """As a transaction of its own. It may be sent twice."""
        with self.lending(script) as (_, rows):
            return rows

    @contextmanager
    def writing(self, opening: str) -> Iterator[tuple[Connection, Rows]]:
        """Commits durably when the block ends well. The server ends it if its host falls silent."""
        silence = f"SET LOCAL idle_in_transaction_session_timeout = {self.lease_seconds * 500}"
        with self.lending(f"BEGIN; {silence}; {opening}") as (connection, rows):
            connection.keep_talking()
            yield connection, rows
            connection.holds_a_lock = False
            connection.commit()

    @contextmanager
    def lending(self, opening: str) -> Iterator[tuple[Connection, Rows]]:
        """After any failure the connection is closed, which rolls back whatever was begun."""
        connection, rows = self._open(opening)
        try:
            yield connection, rows
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _open(self, opening: str) -> tuple[Connection, Rows]:
        while True:
            try:
                connection, was_idle = self._idle.pop(), True
            except IndexError:
                connection, was_idle = Connection(self._login, self.lease_seconds), False
            try:
                return connection, connection.script(opening)
            except BaseException as error:
                went_stale = was_idle and connection.is_lost and isinstance(error, StorageError)
                connection.close()
                if not went_stale:
                    raise


def _named(error: psycopg.Error, place: str) -> RalphError:
    # The detail of a server's error may quote a row.
    words = " ".join((error.diag.message_primary or str(error)).split())
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return LockTimeout(f"{place}: another program is using the ledger; try again")
    if error.sqlstate == _NO_PRIVILEGE:
        return StorageError(f"{place}: {words}; this command needs a role with more rights")
    if error.sqlstate is None or error.sqlstate.startswith(_MACHINE_FAULTS):
        return StorageError(f"{place}: {words}")
    return Refused(Violation("storage", None, f"PostgreSQL reports: {words}"))
