"""Check an export with no ledger, one line at a time."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

from ...adapters.files import is_file, read_bounded
from ...adapters.trust_file import MAX_ENVELOPE_BYTES, PathName, given
from ...domain.errors import InputError, VerificationError
from ...domain.export.custody import Anchoring, check_anchor, check_signer
from ...domain.export.dsse import Envelope
from ...domain.export.proof import Unproven
from ...domain.export.statement import Statement
from ...domain.jsontext import JsonObject
from ...domain.ledger.trust import Assurance, Trust
from . import totals
from .checking import Lines
from .fileset import FileSet, digest_of

MAX_LINE_BYTES = 128_000_000
MAX_PROBLEMS_LISTED = 100


@dataclass
class Verification:
    verified: bool = False
    intact: bool = False
    """It holds together under `signer`, whoever that may be."""
    summary: str | None = None
    results: int = 0
    not_reviewed: int = 0
    reduced_fidelity: int = 0
    """Loops that ran without criteria, or without a check."""
    resting_on_withdrawn: int = 0
    quotes_checked: int = 0
    quotes_not_checked: int = 0
    """Those of each result that may quote a source which is not in the export."""
    status_counts: dict[str, dict[str, int]] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    selection: JsonObject | None = None
    assurance: Assurance = Assurance.NONE
    signer: str | None = None
    origin: str | None = None
    events: int = 0
    anchors: list[Anchoring] = field(default_factory=list)
    anchored_results: int = 0
    not_compared: list[Path] = field(default_factory=list)
    """The trust file's checkpoints, to which only a ledger can be held."""
    lost_events: int = 0
    redactions: int = 0
    files: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    problems_not_listed: int = 0

    def report(self, problem: str) -> None:
        if len(self.problems) < MAX_PROBLEMS_LISTED:
            self.problems.append(problem)
        else:
            self.problems_not_listed += 1


def verify(
    file: PathName, *, keys: Sequence[str] = (), trust: PathName | None = None
) -> Verification:
    """`file` is any file of the export. Damage never raises: it comes back as problems."""
    outside, asked = given(keys, trust, ()), Path(file)
    if not is_file(asked):
        raise InputError(f"{asked}: there is no such file")
    if asked.suffix == ".db":
        raise InputError(f"{asked} is no export; check a ledger with `ralph audit --db {asked}`")
    fileset, found = FileSet.of([asked]), Verification(not_compared=[*outside.checkpoints])
    for needed in (fileset.records, fileset.envelope):
        if not needed.is_file():
            found.report(f"{needed} is missing; the records and their envelope travel together")
    if not found.problems:
        try:
            _check(fileset, outside.trust, found)
        except VerificationError as error:
            found.report(f"{fileset.envelope}: {error}")
    return found


def _check(fileset: FileSet, trust: Trust, found: Verification) -> None:
    envelope = Envelope.parse(read_bounded(fileset.envelope, MAX_ENVELOPE_BYTES))
    statement = Statement.of(envelope)
    predicate = statement.predicate
    signed = check_signer(envelope, predicate, trust)
    head = signed.checkpoint
    found.signer, found.origin, found.events = str(signed.key), head.origin, head.size
    found.anchors = [check_anchor(each, head, trust) for each in predicate.anchors]
    anchored = max((each.events for each in found.anchors if each.confirmed_at), default=0)
    lines = Lines(predicate, head, anchored)
    _check_records(fileset.records, statement, lines, found)
    _check_deliverables(fileset, statement, found)
    found.files.append(fileset.envelope)
    found.intact = not found.problems
    if found.intact:
        _describe(statement, lines, found)
    for doubt in signed.doubts:
        found.report(f"the signer is unconfirmed: {doubt}")
    if signed.doubts and trust.keys:
        given = ", ".join(f"{key.name}+{key.id.hex()}" for key in trust.keys)
        found.report(f"it does not come from a key that you gave ({given}); ask the sender why")
    found.verified = not found.problems
    if found.verified:
        found.assurance = Assurance.ANCHORED if lines.anchored else Assurance.SIGNED


def _check_records(path: Path, statement: Statement, lines: Lines, found: Verification) -> None:
    digest, offset = hashlib.sha256(), 0
    for number, line in enumerate(_lines_of(path), 1):
        digest.update(line)
        try:
            lines.admit(line, partial(_line_at, path, offset))
        except VerificationError as error:
            found.report(f"{path}, line {number}: {error}")
        offset += len(line)
    if digest.hexdigest() != statement.subject[0].digest.sha256:
        found.problems.insert(0, f"{path} is not the file that was signed: its SHA-256 differs")
    for problem in chain(lines.miscounts(), lines.quotes.faults_with_dependencies()):
        found.report(f"{path}: {problem}")
    found.files.append(path)


def _lines_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while line := file.readline(MAX_LINE_BYTES):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(f"{path}: a line is over the limit of {MAX_LINE_BYTES:,} bytes")
            yield line


def _line_at(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.readline(MAX_LINE_BYTES)


def _check_deliverables(fileset: FileSet, statement: Statement, found: Verification) -> None:
    for subject in statement.subject[1:]:
        path = fileset.beside(subject.name)
        if path is None:
            raise Unproven(f"it names {subject.name[:100]!r}, which is no file of an export")
        found.files.append(path)
        if not path.is_file():
            found.report(f"{path} is part of this export, and is missing")
        elif digest_of(path) != subject.digest.sha256:
            found.report(f"{path} is not the file that was signed: it was edited, or saved again")
    for path in fileset.deliverables:
        if path not in found.files:
            found.report(f"{path} is not part of this export, so nothing vouches for it")


def _describe(statement: Statement, lines: Lines, found: Verification) -> None:
    predicate = statement.predicate
    found.status_counts = {name: tally.status_counts for name, tally in predicate.sorts.items()}
    found.summary = totals.in_words(lines.counts, found.status_counts)
    found.results, found.not_reviewed = lines.counts.total(), lines.not_reviewed
    found.reduced_fidelity = lines.reduced_fidelity
    found.resting_on_withdrawn = lines.resting_on_withdrawn
    found.quotes_checked, found.quotes_not_checked = lines.quotes.checked, lines.quotes.not_checked
    found.models, found.anchored_results = sorted(lines.models), lines.anchored
    found.selection = predicate.selection.model_dump()
    found.lost_events, found.redactions = predicate.lost_events, predicate.redactions
