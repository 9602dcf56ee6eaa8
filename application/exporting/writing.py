"""Write an export's files as drafts, and keep the digest of each."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import orjson

from ...adapters.files import Drafts
from ...domain.export.deliverable import Deliverable
from ...domain.export.grounds import in_words, title
from ...domain.export.statement import Digests, Statement, Subject
from ...domain.jsontext import JsonObject
from ...domain.ledger.note import Signer
from ...domain.wording import some_of
from . import attesting, deliverables
from .fileset import FileSet
from .sorts import SORTS
from .source import Source

_LINE = orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE


def records(source: Source, warn: Callable[[str], object]) -> Iterator[JsonObject]:
    undermined = []
    for name, sort in SORTS.items():
        for record, exhibits in sort.drafts(source):
            record["sort"] = name
            record["audit_clean"] = source.clean
            record["proof"] = source.prove(exhibits) if source.clean else None
            if record.get("rests_on_withdrawn"):
                undermined.append(source.state.campaign.jobs[record["job_id"]])
            yield record
    if undermined:
        named = (f"{title(job)} {in_words(source.lost_ground[job.id])}" for job in undermined)
        warn(
            f"exported all the same: {some_of(named, len(undermined), '; ')}. "
            "`ralph review withdraw REF` drops a result"
        )


class Writing:
    def __init__(self, source: Source, fileset: FileSet, drafts: Drafts, signed: bool) -> None:
        self.digests: dict[Path, str] = {}
        self.written: Counter[str] = Counter()
        self.not_reviewed = 0
        self._source = source
        self._fileset = fileset
        self._drafts = drafts
        self._signed = signed

    def write_records(self, warn: Callable[[str], object]) -> None:
        file = self._draft(self._fileset.records)
        for record in records(self._source, warn):
            self.written[record["sort"]] += 1
            self.not_reviewed += record.get("reviewed") is False
            file.write(orjson.dumps(record, option=_LINE))
        self.digests[self._fileset.records] = file.digest()

    def write_deliverable(self, path: Path) -> None:
        from ...adapters.export import page, spreadsheet

        writer = spreadsheet if path.suffix.lower() == ".csv" else page
        file = self._draft(path)
        for part in writer.render(self._deliverable):
            file.write(part.encode())
        self.digests[path] = file.digest()

    def write_envelope(self, signer: Signer) -> None:
        subjects = [
            Subject(name=path.name, digest=Digests(sha256=digest))
            for path, digest in self.digests.items()
        ]
        predicate = attesting.predicate(self._source, self.written)
        statement = Statement(subject=subjects, predicate=predicate)
        self._draft(self._fileset.envelope).write(statement.sealed_by(signer))

    @cached_property
    def _deliverable(self) -> Deliverable:
        return deliverables.deliverable(self._source, self._fileset.records, self._signed)

    def _draft(self, path: Path) -> _Hashing:
        return _Hashing(self._drafts.open(path.name))


class _Hashing:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._hash = hashlib.sha256()

    def write(self, data: bytes) -> None:
        self._hash.update(data)
        self._file.write(data)

    def digest(self) -> str:
        return self._hash.hexdigest()
