"""The files of one export, which share a folder and a stem, and which of them may be replaced."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...adapters.files import read_bounded
from ...adapters.trust_file import MAX_ENVELOPE_BYTES
from ...domain.errors import InputError, RalphError
from ...domain.export.dsse import Envelope
from ...domain.export.statement import Statement

ENVELOPE_SUFFIX = ".dsse.json"
DELIVERABLE_SUFFIXES = (".csv", ".html")
_RECORD_SUFFIXES = (".jsonl", ".ndjson", ".json", ".txt", "")
_MAX_LISTING_BYTES = 10_000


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


@dataclass(frozen=True)
class Earlier:
    """What is left of the earlier exports under one name."""

    intact: dict[Path, str]
    """The digest of each file that is still as Ralph wrote it."""
    edited: list[Path]
    has_envelope: bool

    @classmethod
    def of(cls, fileset: FileSet) -> Self:
        signed = _signed(fileset.envelope)
        written = [
            (fileset.beside(name) or fileset.records, digest)
            for name, digest in (*signed, *_unsigned(fileset.unsigned_digests))
        ]
        paths = dict.fromkeys(path for path, _ in written)
        now = {path: digest_of(path) for path in paths if path.is_file() and not path.is_symlink()}
        intact = {path: digest for path, digest in written if now.get(path) == digest}
        return cls(intact, [path for path in now if path not in intact], bool(signed))

    def require_nothing_lost(self, fileset: FileSet) -> None:
        """Any other file of the same name is likely to be the user's own input, or their notes."""
        envelope = [] if self.has_envelope else [fileset.envelope]
        for path in (*fileset.deliverables, fileset.records, *envelope):
            if path.exists() and path not in self.intact:
                fault = (
                    "has changed since it was exported"
                    if path in self.edited
                    else "exists, and is not part of an earlier export"
                )
                raise InputError(
                    f"{path} {fault}; choose another name for --out, or pass --force to replace it"
                )


def list_digests(files: Iterable[tuple[Path, str]]) -> bytes:
    """A line for each file: its digest, then its suffix."""
    return "".join(f"{digest}{path.suffix}\n" for path, digest in files).encode()


def _unsigned(listing: Path) -> list[tuple[str, str]]:
    try:
        lines = read_bounded(listing, _MAX_LISTING_BYTES).decode(errors="replace").split()
    except RalphError:
        return []
    return [(line, Path(line).stem) for line in lines]


def _signed(envelope: Path) -> list[tuple[str, str]]:
    try:
        statement = Statement.of(Envelope.parse(read_bounded(envelope, MAX_ENVELOPE_BYTES)))
    except RalphError:
        return []
    return [(each.name, each.digest.sha256) for each in statement.subject]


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
