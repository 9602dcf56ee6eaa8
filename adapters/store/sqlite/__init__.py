"""A ledger in one file, on one host."""

from .store import SqliteStore

__all__ = ["SqliteStore"]
