"""Take a PostgreSQL ledger's schema down, and make it again with the grants that it had."""

from collections.abc import Iterable

from ....projections.tables import Row
from ..inserts import Insert
from ..rebuild import Workshop
from . import bulk, inspection, schema
from .snapshot import PostgresSnapshot

_GRANTS = """
    SELECT format('GRANT %s ON ralph.%I TO %s%s', privilege_type, relname,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
        CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), relname
    FROM pg_class, aclexplode(relacl) WHERE relnamespace = 'ralph'::regnamespace"""
_OWNER = "SELECT relowner::regrole::text FROM pg_class WHERE oid = 'ralph.events'::regclass"
# In this order. Their indexes, constraints, triggers, rules and policies go with the tables.
_KINDS = ("view", "materialized view", "table", "foreign table", "sequence", "type", "operator")


class PostgresWorkshop(Workshop):
    def __init__(self, snapshot: PostgresSnapshot) -> None:
        self.snapshot = snapshot
        self._connection = snapshot.connection
        self._grants: list[str] = []

    def strip(self) -> None:
        """The log's rows move to fresh tables, which leaves nothing that was hung on the old."""
        script = self._connection.script
        self._grants = [grant for grant, table in script(_GRANTS) if table in schema.TABLES]
        # So that an administrator's rebuild leaves the tables with the owner that they had.
        script(f"CLOSE ALL; SET LOCAL ROLE {script(_OWNER)[0][0]}")
        for table in schema.LOG_TABLES:
            columns = ", ".join(column.name for column in table.columns)
            script(f"CREATE TABLE ralph_live.{table.name} AS SELECT {columns} FROM {table.name}")
        found = inspection.objects(script)
        for dropped in (*_KINDS, "routine"):
            for kind, name, *_ in found:
                if kind == dropped:
                    script(f"DROP {kind} IF EXISTS ralph.{name} CASCADE")
        script(schema.CREATE_LOG)
        for table in schema.LOG_TABLES:
            kept = f"ralph_live.{table.name}"
            script(f"INSERT INTO {table.name} SELECT * FROM {kept}; DROP TABLE {kept}")

    def furnish(self) -> None:
        self._connection.script("; ".join([schema.FURNISH, *self._grants]))

    def _execute(self, sql: str, *values: object) -> None:
        self._connection.query(sql, *values)

    def _insert(self, insert: Insert, rows: Iterable[Row]) -> int:
        return bulk.store(self._connection, [(insert, rows)])
