"""What a store offers. The domain, the folds and the event bytes are the same on any."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ...domain.dispatch.terms import Tier
from ...domain.errors import InputError
from .snapshot import Snapshot

if TYPE_CHECKING:
    from .rebuild import Workshop
    from .recorder import LedgerRecorder


class Lease(Protocol):
    """How a run shows that it is alive, and learns of the others. Ask inside a write."""

    def hold(self, run: str, tiers: Collection[Tier]) -> None:
        """Before the run's first event, and outside any write. It replaces the run held so far."""

    def dead_among(self, runs: Collection[str]) -> list[str]: ...

    def tiers_of_others(self) -> Collection[Tier]:
        """Those that another live run serves."""

    def stop_is_signalled(self) -> bool: ...


class Store(ABC):
    """`str` names it for people and for the keyring, and never shows a password."""

    address: str
    """What `open_store` takes. It may hold a password."""
    path: Path | None
    """Its file, if it is one."""
    is_shared: bool
    """Whether several hosts may use it, and so several runs at once."""
    stop_signal: Path | str
    """What exists while a stop is requested."""
    if_missing: Callable[[], str | None] = staticmethod(lambda: None)
    """It may know better advice than the usual for a ledger that is not there."""

    # Reading

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def require(self) -> None:
        """Raise, with advice, unless there is a ledger."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Snapshot]: ...

    @abstractmethod
    def close(self) -> None:
        """Let go of what is kept between uses. It may still be used afterwards."""

    # Writing

    @abstractmethod
    def identity(self) -> str:
        """Which file or database this is, under whatever name."""

    @abstractmethod
    def is_still(self, identity: str) -> bool:
        """False if a write would go to one that has lost this name."""

    @abstractmethod
    def recorder(self) -> LedgerRecorder: ...

    @abstractmethod
    def creating(self) -> AbstractContextManager[Store | None]:
        """An empty draft that becomes the ledger if the block ends well. None if one is there."""

    @abstractmethod
    def fill_from(self, source: Snapshot, known_as: object) -> None:
        """Make this draft a copy. Errors name it as `known_as`."""

    @abstractmethod
    def workshop(self) -> AbstractContextManager[Workshop]:
        """Commits durably when the block ends well. A live run waits for it, and then goes on."""

    @abstractmethod
    def scrub(self) -> None:
        """Rewrite what still holds the bytes of deleted content."""

    @abstractmethod
    def copying_to(self, folder: Path) -> AbstractContextManager[None]:
        """Around any drafting in `folder`, so that `scrub` or the next one clears up a crash."""

    # Runs and the stop signal, which are no part of the ledger

    @abstractmethod
    def lease(self) -> AbstractContextManager[Lease]: ...

    @abstractmethod
    def run_lock(self) -> AbstractContextManager[None]:
        """Holding it proves that every run of this ledger is dead, and lets none start."""

    @abstractmethod
    def run_is_alive(self) -> bool: ...

    @abstractmethod
    def signal_stop(self) -> None: ...

    @abstractmethod
    def clear_stop(self) -> None: ...

    @abstractmethod
    def stop_is_signalled(self) -> bool: ...

    def _no_ledger(self, found: str) -> InputError:
        advice = self.if_missing() or "check --db, or start one with `ralph init`"
        return InputError(f"no ledger: {self} {found}; {advice}")


def run_lock_is_held(store: object) -> InputError:
    return InputError(
        f"the run lock of {store} is held by another run; wait for it, or end it with `ralph stop`"
    )
