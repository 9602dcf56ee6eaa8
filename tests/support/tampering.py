"""Alter a ledger as someone who can reach its database would."""

import json
import sqlite3
from contextlib import closing, contextmanager

from ralph.domain.jsontext import canonical
from ralph.domain.ledger.checkpoint import Checkpoint
from ralph.domain.ledger.merkle import Frontier, leaf_hash


@contextmanager
def unguarded(path):
    """The triggers are put back afterwards, so that only the data shows the change."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous=OFF")
        triggers = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
        triggers = triggers.fetchall()
        for name, _ in triggers:
            database.execute(f"DROP TRIGGER {name}")
        try:
            yield database
        finally:
            for _, sql in triggers:
                database.execute(sql)


def rechain(database, edit=lambda event: None, signer=None):
    """Pass every event through `edit`, mend the chain and the tree, and sign if there is a key."""
    tree, prev = Frontier(), "0" * 64
    for seq, data in database.execute("SELECT seq, state FROM events ORDER BY seq").fetchall():
        event = json.loads(data) | {"prev": prev}
        edit(event)
        data = canonical(event)
        database.execute("UPDATE events SET state = ? WHERE seq = ?", (data, seq))
        tree.append(leaf_hash(data))
        prev = leaf_hash(data).hex()
    database.execute("DELETE FROM tree")
    database.executemany("INSERT INTO tree VALUES (?, ?, ?)", tree.new_nodes)
    if signer:
        head = Checkpoint.sign(tree.size, tree.root(), signer)
        database.execute("UPDATE head SET note = ?", (bytes(head),))
