"""A ledger in a PostgreSQL database, for several hosts."""

from .store import PostgresStore

__all__ = ["PostgresStore"]
