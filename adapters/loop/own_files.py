"""The files that Ralph itself writes while a loop runs."""

import os
from collections.abc import Iterable
from pathlib import Path

import psutil

from .git.command import text

_BESIDE_LEDGER = ("", "-wal", "-shm", "-journal", ".lock", ".stop", ".write-lock")


def own_paths(root: Path, ledger: Path | None, home: Path, others: Iterable[Path]) -> set[str]:
    """Those in the work tree, with any log such as `nohup.out`. A folder ends with a slash."""
    logs = [Path(file.path) for file in psutil.Process().open_files() if file.fd in (1, 2)]
    beside = [Path(f"{ledger}{suffix}") for suffix in _BESIDE_LEDGER if ledger]
    return {
        *_within(root, [*logs, *beside, *others]),
        *(f"{name}/" for name in _within(root, [home])),
    }


def _within(root: Path, paths: Iterable[Path]) -> list[str]:
    places = (path.resolve() for path in paths)
    return [text(os.fsencode(p.relative_to(root))) for p in places if root in p.parents]
