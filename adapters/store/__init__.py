"""Where a ledger is kept. What the stores share is here, and the rest is in a folder for each."""

from pathlib import Path

from .sqlite import SqliteStore
from .store import Store


def open_store(address: str | Path) -> Store:
    """Opening one touches nothing."""
    return SqliteStore(Path(address))
