"""A folder of checkpoints. A ledger and its restores share `<folder>/<first origin>/`."""

import os
from hashlib import sha256
from pathlib import Path

from ...domain.errors import InputError
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.note import MAX_NOTE_BYTES, FormatError
from ...domain.ledger.trust import Held, OutsideCheckpoint
from ...domain.ledger.violations import Refused, Violation
from .. import files
from ..keyring import folder_name


def deposit(folder: Path, first_origin: str, checkpoint: Checkpoint) -> None:
    """Nothing is ever replaced, and a name tells two histories apart."""
    shelf = folder / folder_name(first_origin)
    file = shelf / f"{checkpoint.size:012}-{sha256(bytes(checkpoint)).hexdigest()[:16]}.checkpoint"
    files.make_private_folder(shelf)
    if not file.exists():
        files.write_atomically(file, bytes(checkpoint))


def shelved(folder: Path, first_origin: str) -> list[OutsideCheckpoint]:
    """What `deposit` has put there for this ledger, oldest first."""
    shelf = folder / folder_name(first_origin)
    return _read_all(shelf, Held.IN_FOLDER) if files.exists(shelf) else []


def collected(folder: Path, first_origin: str) -> list[OutsideCheckpoint]:
    """From a folder that a person names: an anchor folder, one shelf of it, or their own."""
    held = Held.IN_FOLDER if folder.name == folder_name(first_origin) else Held.BY_HAND
    if found := [*shelved(folder, first_origin), *_read_all(folder, held)]:
        return found
    # Not a usage error: a ledger that was replaced by another looks just like this.
    detail = (
        f"{folder} holds no *.checkpoint file of {first_origin}: it is the wrong folder, or this "
        "is not the ledger that was anchored there"
    )
    raise Refused(Violation("checkpoint", None, detail))


def parse_saved(data: bytes, place: Path) -> Checkpoint:
    """An editor or a git checkout may have changed the line ends, which no signature survives."""
    lines = data.removeprefix(b"\xef\xbb\xbf").strip().splitlines()
    try:
        return Checkpoint.parse(b"\n".join(lines) + b"\n")
    except FormatError as error:
        raise InputError(f"{place} is not a checkpoint: {error}") from None


def _read_all(folder: Path, held: Held) -> list[OutsideCheckpoint]:
    # Unlike `glob`, this fails on a folder that cannot be read, and does not find it empty.
    names = sorted(name for name in os.listdir(folder) if name.endswith(".checkpoint"))  # noqa: PTH208
    paths = (folder / name for name in names)
    return [
        OutsideCheckpoint(
            str(path), parse_saved(files.read_bounded(path, MAX_NOTE_BYTES), path), held
        )
        for path in paths
    ]
