"""`--out`: all that a throw-away machine must leave behind."""

import os
from pathlib import Path

from ...adapters import files
from ...domain.errors import InputError
from ..custody.backup import backup
from ..forensics.reporting import write_report
from ..ledger.handle import Ledger, PathName
from ..ledger.inspection import checkpoint, public_key
from ..ledger.writer import os_errors_named

_BACKUP = "ledger.db"
_NAMES = ("changes.patch", "checkpoint.txt", "ledger.vkey", "report.html", _BACKUP)


def artifacts_in(folder: Path | None) -> list[Path]:
    return [folder / name for name in _NAMES] if folder else []


def folder_for(ledger: Ledger, out: PathName | None) -> Path | None:
    """Refuse now, and not after hours of work, a place that cannot be written."""
    if out is None:
        return None
    folder = Path(out).resolve()
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"--out {out}: {nearest} is no folder that you can write to")
    if folder / _BACKUP == ledger.path:
        raise InputError(f"--out {out}: the backup would replace the ledger; name another folder")
    return folder


def write_artifacts(ledger: Ledger, folder: Path, changes: bytes) -> None:
    """The backup is last, since it alone is refused when the audit is not clean."""
    patch, note, key, report, copy = artifacts_in(folder)
    with os_errors_named():
        files.make_private_folder(folder)
        files.write_atomically(patch, changes)
        files.write_atomically(note, checkpoint(ledger).encode())
        files.write_atomically(key, f"{public_key(ledger).vkey}\n".encode())
        write_report(ledger, report)
        backup(ledger, copy, force=True)
