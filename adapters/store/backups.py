"""A backup of any store is one SQLite file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from ...domain.errors import InputError
from .. import files
from .snapshot import Snapshot
from .sqlite import SqliteStore
from .sqlite.connection import has_pending_wal
from .store import Store


class Tally(NamedTuple):
    jobs: int
    events: int
    heads: list[object]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(snapshot.job_count(), snapshot.size(), snapshot.heads())


@contextmanager
def backing_up(store: Store, target: Path, *, replace: bool) -> Iterator[tuple[Store, Tally]]:
    """A copy, and its source's tally. It takes the place of `target` if the block ends well."""
    store.require()
    _check_target(store, target, replace)
    with store.copying_to(target.parent), files.draft_folder(target.parent) as folder:
        draft = SqliteStore(folder / "backup")
        os.close(files.open_private(draft.path, os.O_EXCL))
        with store.snapshot() as snapshot:
            draft.fill_from(snapshot, known_as=target)
            source = Tally.of(snapshot)
        yield draft, source
        _check_target(store, target, replace)
        draft.path.replace(target)
        files.sync_folder(target.parent)


def _check_target(store: Store, target: Path, replace: bool) -> None:
    ours = store.own_files() if isinstance(store, SqliteStore) else []
    if target.is_symlink():
        problem = "is a symbolic link; name the file itself"
    elif target.resolve() in ours or (ours and target.exists() and target.samefile(ours[0])):
        problem = "is the ledger, or one of its own files; name another"
    elif not target.parent.is_dir():
        problem = "is in no folder that exists; make the folder first"
    elif target.exists() and not target.is_file():
        problem = "is not a file; name the file to write"
    elif has_pending_wal(target):
        problem = "has a -wal file beside it, so it is a database in use; name another"
    elif target.exists() and not replace:
        problem = "exists; pass --force to replace it"
    else:
        return
    raise InputError(f"{target} {problem}")
