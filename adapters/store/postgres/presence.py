"""The write lock, the leases and the stop signal, in the schema `ralph_live`.

None of it is part of the ledger. It is not signed, audited or backed up, and whatever it leads to
is an event that the fold must accept. Every time here is the server's.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from psycopg.sql import quote

from ....domain.dispatch.terms import Tier
from ....domain.errors import StorageError
from ..store import run_lock_is_held
from .connection import Server
from .heartbeat import Heartbeat

CREATE = """
    CREATE SCHEMA IF NOT EXISTS ralph_live;
    DROP TABLE IF EXISTS ralph_live.write_lock, ralph_live.leases, ralph_live.stop;
    CREATE TABLE ralph_live.write_lock ();
    CREATE TABLE ralph_live.leases (holder text PRIMARY KEY, tiers text NOT NULL,
        exclusive boolean NOT NULL, renewed timestamptz NOT NULL, term interval NOT NULL);
    CREATE TABLE ralph_live.stop (requested boolean PRIMARY KEY)"""
# A table's lock, unlike an advisory one, is out of the reach of a role that may only read.
LOCK = "LOCK ralph_live.write_lock IN EXCLUSIVE MODE"
SIGNAL_STOP = "INSERT INTO ralph_live.stop VALUES (true) ON CONFLICT DO NOTHING"
CLEAR_STOP = "DELETE FROM ralph_live.stop"

# Nobody could renew while the server was down, so each lease has a whole term after it starts.
_IS_LIVE = "greatest(renewed, pg_postmaster_start_time()) + term > clock_timestamp()"
COLUMNS = f"""EXISTS (SELECT FROM ralph_live.stop),
    (SELECT json_object_agg(holder, tiers) FROM ralph_live.leases WHERE {_IS_LIVE})"""


class Presence(NamedTuple):
    """What `COLUMNS` give."""

    stop: bool = False
    tiers_by_holder: dict[str, str] | None = None


class Watch:
    """What came with the latest write lock, so that asking costs no round trip."""

    latest = Presence()


class RenewedLease:
    """Renewed by a thread, which needs no write lock."""

    def __init__(self, server: Server, watch: Watch, place: str) -> None:
        self._server, self._watch, self._place = server, watch, place
        self._holder = self._renewal = ""
        self._heartbeat: Heartbeat | None = None
        self._forbearing_until = 0.0

    def hold(self, run: str, tiers: Collection[Tier]) -> None:
        self._acquire(run, " ".join(tiers), exclusive=False)

    def hold_alone(self) -> None:
        self._acquire(os.urandom(8).hex(), "", exclusive=True)

    def dead_among(self, runs: Collection[str]) -> list[str]:
        if time.monotonic() < self._forbearing_until:
            return []
        live = self._watch.latest.tiers_by_holder or {}
        return [run for run in runs if run != self._holder and run not in live]

    def tiers_of_others(self) -> Collection[Tier]:
        live = self._watch.latest.tiers_by_holder or {}
        served = " ".join(tiers for holder, tiers in live.items() if holder != self._holder)
        return [tier for tier in Tier if tier in served]

    def stop_is_signalled(self) -> bool:
        return self._watch.latest.stop

    def release(self) -> None:
        if self._heartbeat:
            self._heartbeat.stop()
            self._heartbeat = None
            with suppress(StorageError):  # Then it runs out by itself.
                holder = quote(self._holder)
                self._server.ask(f"DELETE FROM ralph_live.leases WHERE holder = {holder}")

    def _acquire(self, holder: str, tiers: str, *, exclusive: bool) -> None:
        self.release()
        term = self._server.lease_seconds
        row = f"{quote(holder)}, {quote(tiers)}, {exclusive}, clock_timestamp(), '{term} seconds'"
        rivals = f"holder <> {quote(holder)} AND (exclusive OR {exclusive})"
        renewing = "ON CONFLICT (holder) DO UPDATE SET renewed = excluded.renewed"
        if not self._server.ask(
            f"""LOCK ralph_live.leases IN EXCLUSIVE MODE;
            DELETE FROM ralph_live.leases WHERE NOT {_IS_LIVE};
            INSERT INTO ralph_live.leases SELECT {row}
            WHERE NOT EXISTS (SELECT FROM ralph_live.leases WHERE {rivals})
            {renewing} RETURNING 1"""
        ):
            raise run_lock_is_held(self._place)
        # A lease that ran out may be renewed: only an event ends a run.
        self._holder = holder
        self._renewal = f"INSERT INTO ralph_live.leases VALUES ({row}) {renewing}"
        self._heartbeat = Heartbeat(term, self._renew)

    def _renew(self) -> None:
        try:
            self._server.ask(self._renewal)
        except StorageError:
            # What cut this host off may have cut off the others, which deserve time to return.
            self._forbearing_until = time.monotonic() + self._server.lease_seconds
