"""Check the jobs that a user asks for, and report every fault at once."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from itertools import islice
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .. import jsontext, secrets, validation
from ..errors import InputError
from ..validation import SourceUrl, Text
from .idempotency import DEFAULT_PREFIX

MAX_MANIFEST_BYTES = 256_000_000
MAX_PAYLOAD_BYTES = 1_000_000
MAX_PAYLOAD_DEPTH = 64
MAX_DEPENDENCIES = 6_000
MAX_SOURCES = 25_000
MAX_PROBLEMS = 10_000

_KEY = re.compile(r"(?!critic:|rework:)[A-Za-z0-9][A-Za-z0-9_.:/-]{0,199}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

Place = tuple[str | int, ...]


class _Open(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _Evidence(_Open):
    source_id: Text
    url: SourceUrl
    excerpt: Text
    sha256: str | None = None


class _Payload(_Open):
    task: Text
    evidence: Annotated[list[_Evidence], Field(max_length=MAX_SOURCES)] | None = None
    exclusion_list: list[Any] | None = None


class _Entry(_Open, extra="forbid"):
    ref: Annotated[Text, Field(max_length=200)] | None = None
    kind: str
    payload: _Payload
    depends_on: Annotated[list[Text], Field(max_length=MAX_DEPENDENCIES)] = []
    idempotency_key: str | None = None


@dataclass(frozen=True, slots=True)
class JobSpec:
    """A job that has passed every check that needs no ledger."""

    place: str
    ref: str | None
    kind: str
    payload: bytes
    depends_on: tuple[str, ...]
    key: str | None
    after_lineages: tuple[int, ...] = ()
    """Dependencies that were named by id, and so are known already."""
    row: bytes | None = None
    """The spreadsheet row that it was made from."""


@dataclass
class Batch:
    """All that was read from one input."""

    specs: list[JobSpec] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    faulty_refs: set[str] = field(default_factory=set)
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def give_up_if_hopeless(self) -> None:
        if len(self.problems) > MAX_PROBLEMS:
            enough = f"there are over {MAX_PROBLEMS:,} faults, so the rest was not checked"
            raise InputError(*self.problems[:MAX_PROBLEMS], enough)


@dataclass(frozen=True)
class Unreadable:
    """Stands for an entry that could not be parsed, so that the rest are still checked."""

    why: str


def read_batch(entries: Iterable[tuple[str, object]], kinds: Collection[str]) -> Batch:
    batch = Batch()
    for position, entry in entries:
        batch.give_up_if_hopeless()
        spec = read_entry(entry, position, kinds)
        if isinstance(spec, JobSpec):
            batch.specs.append(spec)
        else:
            batch.problems += spec
            ref = entry.get("ref") if isinstance(entry, dict) else None
            batch.faulty_refs.add(str(ref) if isinstance(ref, str | int) else "")
    return batch


def is_nameable(ref: object) -> bool:
    """Whether a message may repeat this ref."""
    return isinstance(ref, str) and 0 < len(ref) <= 200 and not secrets.holds_secret(ref)


def read_entry(
    entry: object,
    position: str,
    kinds: Collection[str],
    *,
    needs_ref: bool = True,
    named_by_ref: bool = True,
) -> JobSpec | list[str]:
    """One job of a manifest, or its faults. `position` names it when its ref cannot."""
    if isinstance(entry, Unreadable):
        return [f"{position}: {entry.why}"]
    if not isinstance(entry, dict):
        return [f"{position}: should be an object with ref, kind and payload"]
    ref = entry.get("ref")
    place = f'job "{ref}"' if named_by_ref and is_nameable(ref) else position
    faults = list(islice(_faults(entry, kinds, needs_ref), MAX_PROBLEMS + 1))
    payload = b""
    if not faults:
        try:
            payload = jsontext.canonical(entry["payload"])
        except jsontext.JsonError as error:
            faults.append(f"payload is not valid JSON: {error}")
    if len(payload) > MAX_PAYLOAD_BYTES:
        faults.append(f"payload is {len(payload):,} bytes; the limit is {MAX_PAYLOAD_BYTES:,}")
    if faults:
        return [secrets.mask(f"{place}: {fault.removeprefix('payload.')}") for fault in faults]
    key = entry.get("idempotency_key") or (ref and f"{DEFAULT_PREFIX}{ref}")
    return JobSpec(place, ref, entry["kind"], payload, tuple(entry.get("depends_on", ())), key)


def _faults(entry: dict[str, Any], kinds: Collection[str], needs_ref: bool) -> Iterator[str]:
    if needs_ref and entry.get("ref") is None:
        yield "ref is missing"
    if len(entry) > MAX_PROBLEMS:
        yield f"it has {len(entry):,} keys; only {', '.join(_Entry.model_fields)} are known"
        return
    yield from _unsafe_values(entry, ())
    if isinstance(kind := entry.get("kind"), str) and kind not in kinds:
        yield f"kind {kind[:60]!r} is not one of: {', '.join(sorted(kinds))}"
    try:
        checked = _Entry.model_validate(entry)
    except ValidationError as error:
        yield from validation.problems(error)
        return
    if checked.ref and _CONTROL.search(checked.ref):
        yield "ref holds a control character"
    if checked.idempotency_key is not None and not _KEY.fullmatch(checked.idempotency_key):
        yield (
            "idempotency_key should be 1 to 200 ASCII letters, digits or _ . : / -, start with a "
            "letter or a digit, and not start with critic: or rework:"
        )
    if len(set(checked.depends_on)) < len(checked.depends_on):
        yield "depends_on names a job twice"
    yield from _evidence_faults(checked.payload.evidence or [])


def _evidence_faults(evidence: list[_Evidence]) -> Iterator[str]:
    seen = set()
    for index, item in enumerate(evidence):
        if item.source_id in seen:
            yield f"evidence[{index}].source_id repeats an earlier one"
        seen.add(item.source_id)
        if item.sha256 is not None and (
            item.sha256.lower() != sha256(item.excerpt.encode()).hexdigest()
        ):
            yield f"evidence[{index}].sha256 does not match the excerpt"


def _unsafe_values(container: dict[Any, Any] | list[Any], place: Place) -> Iterator[str]:
    if len(place) > MAX_PAYLOAD_DEPTH:
        yield f"{jsontext.path(place[:4])} is nested more than {MAX_PAYLOAD_DEPTH} levels deep"
        return
    members = container.items() if isinstance(container, dict) else enumerate(container)
    for key, value in members:
        if isinstance(key, str) and _is_suspect(key):
            yield _key_fault(key, place)
        elif isinstance(value, str):
            if secrets.holds_secret(value):
                yield f"{jsontext.path((*place, key))} looks like a credential; remove it"
        elif isinstance(value, dict | list):
            yield from _unsafe_values(value, (*place, key))
        elif not (value is None or isinstance(value, int) or _is_finite_float(value)):
            yield f"{jsontext.path((*place, key))} is not a JSON value"


@lru_cache(maxsize=1024)  # Job after job has the same keys.
def _is_suspect(key: str) -> bool:
    return secrets.holds_secret(key) or secrets.names_secret(key)


def _key_fault(key: str, place: Place) -> str:
    if secrets.holds_secret(key):
        return f"{jsontext.path(place)} has a key that looks like a credential; remove it"
    return f"{jsontext.path((*place, key))} is named like a credential; remove or rename it"


def _is_finite_float(value: object) -> bool:
    return isinstance(value, float) and value - value == 0
