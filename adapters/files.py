"""Files that are owner-only from their first byte, whole or absent, and safe from a power cut."""

import fcntl
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..domain.errors import InputError

_DRAFT_FOLDER = re.compile(r"\.ralph-draft-[0-9a-f]{12}")
_POINTER = "drafts-elsewhere"


def read_bounded(path: Path, limit: int) -> bytes:
    """A file that a user named."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if too_large or len(data) > limit:
        raise InputError(f"{path}: the file is larger than the limit of {limit:,} bytes")
    return data


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def exists(path: Path) -> bool:
    return bool(_mode(path))


def _mode(path: Path) -> int:
    """`Path.exists` and its kin also answer no when they may not look. This raises."""
    try:
        return path.stat().st_mode
    except FileNotFoundError, NotADirectoryError:
        return 0


def make_private_folder(path: Path) -> None:
    if not path.is_dir():
        make_private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        sync_folder(path.parent)


def open_private(path: Path, flags: int = 0) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | flags, 0o600)


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A private place for unfinished files. It is locked, so a dead process's can be told apart."""
    sweep_drafts(parent)
    while True:
        folder = parent / f".ralph-draft-{os.urandom(6).hex()}"
        with _blaming(parent):
            folder.mkdir(mode=0o700)
        with ExitStack() as held:
            with suppress(FileNotFoundError):
                held.enter_context(_holding(folder, fcntl.LOCK_EX))
            if folder.exists():  # Or another process swept it away before it was locked.
                held.callback(_discard, folder)
                yield folder
                return


@contextmanager
def pointing_to_drafts(parent: Path, elsewhere: Path) -> Iterator[None]:
    """If the process dies in this block, a sweep of `parent` sweeps `elsewhere` too."""
    with ExitStack() as stack:
        with suppress(OSError):  # A full or read-only `parent` must not prevent a backup.
            (stack.enter_context(draft_folder(parent)) / _POINTER).symlink_to(elsewhere.absolute())
        yield


def sweep_drafts(parent: Path) -> None:
    """Remove what killed processes left unfinished."""
    with suppress(OSError):
        for name in filter(_DRAFT_FOLDER.fullmatch, os.listdir(parent)):  # noqa: PTH208 - quicker
            folder = parent / name
            with suppress(OSError), _holding(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if folder.lstat().st_uid == os.geteuid():
                    if (folder / _POINTER).is_symlink():
                        sweep_drafts((folder / _POINTER).readlink())
                    _discard(folder)


@contextmanager
def _holding(folder: Path, lock: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, lock)
        yield
    finally:
        os.close(descriptor)


def _discard(folder: Path) -> None:
    from shutil import rmtree

    rmtree(folder, ignore_errors=True)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """A failed write names no file, and a draft's name means nothing to the user."""
    try:
        yield
    except OSError as error:
        if error.filename is None or any(map(_DRAFT_FOLDER.fullmatch, Path(error.filename).parts)):
            error.filename = str(path)
        raise


class Drafts:
    """New files for one folder. None takes its place until all are safe on the disk."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self._folder, self._cleanup = folder, cleanup
        self._files: dict[str, BinaryIO] = {}

    def open(self, name: str) -> BinaryIO:
        file = os.fdopen(open_private(self._folder / name, os.O_EXCL), "wb")
        self._files[name] = self._cleanup.enter_context(file)
        return file

    def finish(self) -> None:
        """After this, a full disk can no longer fail them."""
        for file in self._files.values():
            if not file.closed:
                file.flush()
                os.fsync(file.fileno())
                file.close()

    def _take_places(self) -> None:
        self.finish()
        for name in self._files:
            (self._folder / name).replace(self._folder.parent / name)
        sync_folder(self._folder.parent)


@contextmanager
def replacing_beside(path: Path) -> Iterator[Drafts]:
    """`path` and its neighbours, which take their places only if the block ends well."""
    with _blaming(path), draft_folder(path.parent) as folder, ExitStack() as cleanup:
        drafts = Drafts(folder, cleanup)
        yield drafts
        drafts._take_places()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which takes the place of `path` only if the block ends well."""
    with replacing_beside(path) as drafts:
        yield drafts.open(path.name)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for an exclusive lock, which the system releases however the process ends."""
    lock = open_private(path)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)
