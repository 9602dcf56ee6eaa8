"""The files that Ralph itself writes while a loop runs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from .git.command import text

_BESIDE_LEDGER = ("", "-wal", "-shm", "-journal", ".lock", ".stop", ".write-lock")


def own_paths(root: Path, ledger: Path | None, home: Path, others: Iterable[Path]) -> set[str]:
    """Those in the work tree, with any log such as `nohup.out`. A folder ends with a slash."""
    beside = [Path(f"{ledger}{suffix}") for suffix in _BESIDE_LEDGER if ledger]
    return {
        *_within(root, [*_logs(), *beside, *others]),
        *(f"{name}/" for name in _within(root, [home])),
    }


def _logs() -> Iterator[Path]:
    """Where our output goes: straight to a file, or through a pipeline, as with `tee`."""
    yield from (Path(file.path) for file in psutil.Process().open_files() if file.fd in (1, 2))
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if pid != os.getpid() and os.getpgid(pid) == os.getpgrp():
                for file in psutil.Process(pid).open_files():
                    if getattr(file, "mode", "w") != "r":  # Only Linux tells the mode.
                        yield Path(file.path)


def _within(root: Path, paths: Iterable[Path]) -> list[str]:
    places = (path.resolve() for path in paths)
    return [text(os.fsencode(p.relative_to(root))) for p in places if root in p.parents]
