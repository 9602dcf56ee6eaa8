"""Which files an earlier export left, and so which may be replaced."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...adapters.files import read_bounded
from ...adapters.trust_file import MAX_ENVELOPE_BYTES
from ...domain.errors import InputError, RalphError
from ...domain.export.dsse import Envelope
from ...domain.export.statement import Statement
from .fileset import FileSet, digest_of

_MAX_LISTING_BYTES = 10_000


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
