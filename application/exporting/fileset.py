"""The files of one export, which share a folder and a stem."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...domain.errors import InputError

ENVELOPE_SUFFIX = ".dsse.json"
DELIVERABLE_SUFFIXES = (".csv", ".html")
_RECORD_SUFFIXES = (".jsonl", ".ndjson", ".json", ".txt", "")


@dataclass(frozen=True)
class FileSet:
    records: Path
    named: tuple[Path, ...]
    """Those that the user named."""

    @classmethod
    def of(cls, named: Sequence[Path]) -> Self:
        records = {_records_for(path) for path in named}
        if len(records) != 1:
            raise InputError("the files of one export share a name, as in notes.csv and notes.html")
        return cls(records.pop(), tuple(dict.fromkeys(named)))

    @property
    def envelope(self) -> Path:
        return self.records.with_name(self.records.name + ENVELOPE_SUFFIX)

    @property
    def unsigned_digests(self) -> Path:
        """What Ralph wrote and no envelope covers: an unsigned export, or one not yet in place."""
        return self.records.with_name(f".{self.records.name}.digests")

    @property
    def deliverables(self) -> list[Path]:
        return [path for path in self.named if is_deliverable(path)]

    def beside(self, subject_name: str) -> Path | None:
        """Where a subject lies. Only its suffix counts, so no name can lead to another folder."""
        subject = Path(subject_name)
        return self.records.with_suffix(subject.suffix) if is_deliverable(subject) else None

    def require_writable(self, ledger: Path | None) -> None:
        if not self.records.parent.is_dir():
            raise InputError(f"{self.records.parent} is not a folder; create it first")
        for path in (self.records, self.envelope, *self.deliverables):
            if path.is_symlink() or (path.exists() and not path.is_file()):
                raise InputError(f"{path} is not a plain file; choose another name for --out")
            if path.exists() and ledger and ledger.exists() and path.samefile(ledger):
                raise InputError(f"{path} is the ledger itself; choose another name for --out")


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_deliverable(path: Path) -> bool:
    return path.suffix.lower() in DELIVERABLE_SUFFIXES


def _records_for(path: Path) -> Path:
    if path.name.endswith(ENVELOPE_SUFFIX) and path.name != ENVELOPE_SUFFIX:
        return path.with_name(path.name.removesuffix(ENVELOPE_SUFFIX))
    if is_deliverable(path):
        return path.with_suffix(".jsonl")
    if path.suffix.lower() in _RECORD_SUFFIXES and path.name not in ("", "-"):
        return path
    raise InputError(f"{path}: an export's name ends in .jsonl, .csv or .html")
