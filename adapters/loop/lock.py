"""One process runs a work tree's loop. The system frees its lock however that process ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...domain.errors import InputError
from .. import files

NAME = "ralph-loop.lock"
"""In the work tree's own git folder."""
# `status` takes the lock for an instant to see whether it is free.
_PATIENCE_SECONDS = 0.25


@contextmanager
def holding(path: Path) -> Iterator[None]:
    with os.fdopen(files.open_private(path), "rb") as lock:
        if not _take(lock.fileno(), fcntl.LOCK_EX, _PATIENCE_SECONDS):
            raise InputError(
                "a loop is already running in this work tree; see `ralph status`, end it with "
                "`ralph cancel`, or start this one in another `git worktree`"
            )
        yield


def is_held(path: Path, patience: float = 0) -> bool:
    """Whether it is still held after waiting that many seconds for it."""
    try:
        with path.open("rb") as lock:
            return not _take(lock.fileno(), fcntl.LOCK_SH, patience)
    except OSError:
        return False


def _take(descriptor: int, mode: int, patience: float) -> bool:
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.01)
