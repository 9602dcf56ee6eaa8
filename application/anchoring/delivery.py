"""Anchor now, or all through a run or a loop."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...domain.errors import InputError, RalphError, VerificationError
from ..config import AnchorSettings, from_options
from ..ledger.handle import Ledger, PathName
from ..ledger.transaction import Transaction
from ..ledger.writer import Writer
from .courier import Courier, Delivery
from .settings import anchors_in, configured

DEFAULT_SECONDS_BETWEEN = 300.0


@dataclass(frozen=True)
class AnchorReport:
    anchors: list[Delivery]


def anchor(
    ledger: Ledger,
    *,
    folder: PathName | None = None,
    tsa: str | None = None,
    tsa_roots: PathName | None = None,
    witness: str | None = None,
    witness_key: str | None = None,
) -> AnchorReport:
    """Hand the head to the anchors named, or else to those in `ralph.toml`. Raises on a fork."""
    asked = from_options(
        AnchorSettings,
        folder=folder and os.fspath(folder),
        tsa=tsa,
        tsa_roots=tsa_roots and os.fspath(tsa_roots),
        witness=witness,
        witness_key=witness_key,
    )
    standing = configured(ledger)
    if folder or tsa or witness:
        standing = AnchorSettings(tsa_roots=standing.tsa_roots, witness_key=standing.witness_key)
    anchors = anchors_in(asked.over(standing))
    if not anchors:
        raise InputError("name an anchor with --to, --tsa or --witness, or in ralph.toml [anchors]")
    with ledger.transaction():
        pass  # A history that cannot be verified and written is not one to vouch for.
    courier = Courier(ledger, anchors)
    deliveries = courier.deliver()
    with ledger.transaction() as transaction:
        courier.record(transaction)
    return AnchorReport(deliveries)


class Anchoring:
    """The anchors in `ralph.toml`, served on a timer by a thread that never writes."""

    def __init__(self, ledger: Ledger) -> None:
        """Bad settings are refused here, so make it before the work starts."""
        settings = configured(ledger)
        self.fault: VerificationError | None = None
        """A fork, or a ledger that no longer verifies. Whoever sees it starts no more work."""
        self._ledger = ledger
        self._anchors = anchors_in(settings)
        self._courier = Courier(ledger, self._anchors)
        self._seconds = settings.every or DEFAULT_SECONDS_BETWEEN
        self._ending = threading.Event()
        self._reported: set[str] = set()

    def record(self, transaction: Transaction) -> None:
        """Add the receipts that have come in to a write that is happening anyway. Never waits."""
        self._courier.record(transaction)

    @contextmanager
    def during(self, writer: Writer, actor: str) -> Iterator[None]:
        """Around the work and its last write. Then it anchors once more, or raises `fault`."""
        if not self._anchors:
            yield
            return
        timer = threading.Thread(target=self._tick, name="ralph-anchors", daemon=True)
        timer.start()
        try:
            yield
        finally:
            self._ending.set()
        timer.join()
        if self.fault is None:
            self._deliver()
        if self.fault:
            raise self.fault
        with writer.transaction(actor) as transaction:
            self.record(transaction)
        writer.publish()

    def _tick(self) -> None:
        while self.fault is None and not self._ending.wait(self._seconds):
            self._deliver()

    def _deliver(self) -> None:
        try:
            failures = {each.error for each in self._courier.deliver() if each.error}
        except VerificationError as fault:
            self.fault = fault
            return
        except (RalphError, OSError) as error:
            failures = {f"not anchored: {error}"}
        for failure in sorted(failures - self._reported):
            self._ledger.warn(failure)
        self._reported = failures
