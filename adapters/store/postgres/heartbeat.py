"""A sign of life that goes on while its process folds or waits, and stops when it freezes."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress

from ....domain.errors import InputError, RalphError

LEASE_VARIABLE = "RALPH_LEASE_SECONDS"
_DEFAULT_LEASE_SECONDS = 30
_BEATS_IN_A_LEASE = 6


def lease_seconds() -> int:
    given = os.environ.get(LEASE_VARIABLE) or str(_DEFAULT_LEASE_SECONDS)
    if not (given.isdecimal() and len(given) < 5 and 1 <= int(given) <= 3600):
        raise InputError(f"{LEASE_VARIABLE} is a whole number of seconds, from 1 to 3600")
    return int(given)


class Heartbeat:
    """A beat that fails is simply tried again."""

    def __init__(self, lease: int, beat: Callable[[], None]) -> None:
        self._stopped = threading.Event()
        seconds = lease / _BEATS_IN_A_LEASE
        self._thread = threading.Thread(target=self._run, args=(seconds, beat), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self, seconds: float, beat: Callable[[], None]) -> None:
        while not self._stopped.wait(seconds):
            with suppress(RalphError):
                beat()
