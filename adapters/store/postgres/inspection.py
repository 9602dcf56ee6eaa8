"""Hold the server's catalogue against the schema, and each index against its table."""

from collections.abc import Callable

from ..schema import differences
from . import schema
from .connection import Rows

Ask = Callable[[str], Rows]

_IN_RALPH = "(SELECT oid FROM pg_namespace WHERE nspname = 'ralph')"
RELATIONS = f"SELECT relname, relkind = 'r' FROM pg_class WHERE relnamespace = {_IN_RALPH}"

# Each row: a kind, a name, the table that it hangs on, and all that decides how it behaves.
_OBJECTS = f"""
WITH ours AS (SELECT * FROM pg_class WHERE relnamespace = {_IN_RALPH})
SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'S' THEN 'sequence'
        WHEN 'f' THEN 'foreign table' WHEN 'c' THEN 'type' ELSE 'table' END,
    quote_ident(relname), '',
    concat_ws(' ', relkind, relpersistence, relrowsecurity,
        EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent)),
        (SELECT string_agg(concat(attname, ' ', format_type(atttypid, atttypmod),
                ' COLLATE "' || collname || '"', CASE WHEN attnotnull THEN ' NOT NULL' END,
                CASE WHEN atthasdef OR attidentity <> '' THEN ' DEFAULT' END), ', ' ORDER BY attnum)
            FROM pg_attribute LEFT JOIN pg_collation l ON l.oid = attcollation
            WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped))
FROM ours c WHERE relkind NOT IN ('i', 'I')
UNION ALL SELECT 'index', quote_ident(relname), '',
    concat_ws(' ', indisvalid AND indisready, pg_get_indexdef(c.oid))
FROM ours c JOIN pg_index ON indexrelid = c.oid
UNION ALL SELECT 'constraint', quote_ident(conname), quote_ident(relname),
    pg_get_constraintdef(k.oid)
FROM ours c JOIN pg_constraint k ON conrelid = c.oid WHERE contype <> 'n'
UNION ALL SELECT 'trigger', quote_ident(tgname), quote_ident(relname),
    concat_ws(' ', tgenabled, pg_get_triggerdef(t.oid))
FROM ours c JOIN pg_trigger t ON tgrelid = c.oid WHERE NOT tgisinternal
UNION ALL SELECT 'rule', quote_ident(rulename), quote_ident(relname), ''
FROM ours c JOIN pg_rewrite ON ev_class = c.oid WHERE rulename <> '_RETURN'
UNION ALL SELECT 'policy', quote_ident(polname), quote_ident(relname), ''
FROM ours c JOIN pg_policy ON polrelid = c.oid
UNION ALL SELECT 'routine',
    concat(quote_ident(proname), '(', pg_get_function_identity_arguments(oid), ')'), '', prosrc
FROM pg_proc WHERE pronamespace = {_IN_RALPH}
UNION ALL SELECT 'operator',
    concat(oprname, ' (', format_type(oprleft, NULL), ', ', format_type(oprright, NULL), ')'),
    '', ''
FROM pg_operator WHERE oprnamespace = {_IN_RALPH}"""


def objects(ask: Ask) -> Rows:
    """Nothing that was planted in the schema takes part in the search for it."""
    ask("SET LOCAL search_path = pg_catalog; SET LOCAL enable_seqscan = on")
    found = ask(_OBJECTS)
    ask("SET LOCAL search_path = ralph; SET LOCAL enable_seqscan = off")
    return found


def schema_differences(ask: Ask) -> list[str]:
    found = {_label(kind, name, table): text for kind, name, table, text in objects(ask)}
    return differences(_expected(), found)


def integrity_faults(ask: Ask) -> list[str]:
    """Whether each index leads to just the rows that its table has."""
    faults = []
    for index in (*schema.KEYS, *schema.INDEXES):
        tally = "SELECT count(*), sum(hashtid(ctid)) FROM (SELECT ctid FROM {}) AS found"
        stored = ask(tally.format(index.table))
        ask("SET LOCAL enable_sort = off")
        indexed = ask(tally.format(f"{index.table} ORDER BY {index.columns}"))
        ask("SET LOCAL enable_sort = on")
        if stored != indexed:
            faults.append(f"the index {index.name} does not lead to the rows of {index.table}")
    return faults


def _label(kind: str, name: str, table: str = "") -> str:
    return f"{kind} {name} on {table}" if table else f"{kind} {name}"


def _expected() -> dict[str, str]:
    expected = {"routine refuse()": schema.REFUSAL}
    for table in schema.TABLES.values():
        # An ordinary table that is logged, with no row security and no inheritance.
        expected[f"table {table.name}"] = f"r p f f {', '.join(map(str, table.columns))}"
    for key in schema.KEYS:
        expected[_label("constraint", key.name, key.table)] = f"PRIMARY KEY ({key.columns})"
    for index in (*schema.KEYS, *schema.INDEXES):
        expected[f"index {index.name}"] = f"t {index}"
    for name, definition in schema.TRIGGERS.items():
        expected[_label("trigger", name, name.removesuffix("_guard"))] = f"O {definition}"
    return expected
