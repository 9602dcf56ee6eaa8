"""Where a ledger is kept. What the stores share is here, and the rest is in a folder for each."""

from pathlib import Path

from ...domain.errors import InputError
from .address import is_url
from .sqlite import SqliteStore
from .store import Store


def open_store(address: str) -> Store:
    """From a path or a postgresql:// URL. Opening one touches nothing."""
    if not is_url(address):
        return SqliteStore(Path(address))
    try:
        from .postgres import PostgresStore
    except ImportError as missing:
        raise InputError(
            "a postgresql:// ledger needs psycopg; in your clone of Ralph, run "
            "`pip install '.[postgres]'`"
        ) from missing
    return PostgresStore(address)
