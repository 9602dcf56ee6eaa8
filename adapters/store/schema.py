"""The tables and indexes, in SQLite's words. Each store adds triggers, which catch accidents."""

from collections.abc import Mapping

APPEND_ONLY = "the ledger is append-only"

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

BY_STREAM = "CREATE UNIQUE INDEX events_by_stream ON events (originator_id, originator_version)"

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


def differences(expected: Mapping[str, str], found: Mapping[str, str]) -> list[str]:
    """Both give each definition under a name such as `table events`."""
    return [
        f"the {name} is {_difference(expected.get(name), found.get(name))}"
        for name in sorted(expected.keys() | found.keys())
        if expected.get(name) != found.get(name)
    ]


def _difference(expected: str | None, found: str | None) -> str:
    return "missing" if found is None else "not Ralph's" if expected is None else "altered"
