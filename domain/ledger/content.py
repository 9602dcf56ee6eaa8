"""Content is kept beside the events, which hold only a salted commitment to it."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

from ..errors import InputError
from .violations import Violation, refuse

SALT_BYTES = 32
_NEIGHBOURS = 32
_new_hash = sha256().copy


class Content(NamedTuple):
    salt: bytes
    body: bytes

    @property
    def commitment(self) -> str:
        hasher = _new_hash()
        hasher.update(self.salt + self.body)
        return hasher.hexdigest()


Read = Callable[[int], Content]
"""Gives the content of an event, checked against its commitment."""


class Redacted(InputError):
    """The content was erased on purpose, and an event says so."""

    def __init__(self, seq: int) -> None:
        super().__init__(f"the content of event {seq} was redacted, and cannot be read or reused")
        self.seq = seq


def fault_in(seq: int, content: Content | None, commitment: str | None) -> Violation | None:
    """What is wrong with the row stored for an event, given the commitment in that event."""
    if commitment is None:
        return Violation("content", seq, "content is stored that this event does not name")
    if content is None:
        return Violation("content", seq, "its content is missing")
    # The length matters: bytes moved from the body to the salt would give the same hash.
    well_formed = type(content.salt) is type(content.body) is bytes
    if not well_formed or len(content.salt) != SALT_BYTES or content.commitment != commitment:
        return Violation("content", seq, "its content does not match its commitment")
    return None


def checked(seq: int, content: Content | None, commitment: str | None) -> Content:
    if fault := fault_in(seq, content, commitment):
        refuse(fault)
    assert content is not None
    return content


class Commitments:
    """The commitment in each event that has one, packed so that a million fit in 40 MB."""

    def __init__(self) -> None:
        self._seqs = array("q")
        self._digests = bytearray()

    def add(self, seq: int, commitment: str) -> bool:
        """Whether it was taken: only lower-case hex is."""
        try:
            digest = bytes.fromhex(commitment)
        except ValueError:
            return False
        if taken := digest.hex() == commitment:
            self._seqs.append(seq)
            self._digests += digest
        return taken

    def every(self, nth: int) -> Sequence[int]:
        """The `seq` of each, for cutting them into even runs."""
        return self._seqs[nth::nth]

    def between(self, start: int | None, end: int | None) -> Commitments:
        """None leaves that side open."""
        first = 0 if start is None else bisect_left(self._seqs, start)
        last = len(self._seqs) if end is None else bisect_left(self._seqs, end)
        some = Commitments()
        some._seqs, some._digests = self._seqs[first:last], self._digests[first * 32 : last * 32]
        return some

    def around(self, seqs: Iterable[int]) -> Commitments:
        """These and their neighbours, since a slice of many costs no more than a search for one."""
        some = Commitments()
        for block in sorted({seq // _NEIGHBOURS for seq in seqs}):
            near = self.between(block * _NEIGHBOURS, (block + 1) * _NEIGHBOURS)
            some._seqs += near._seqs
            some._digests += near._digests
        return some

    def get(self, seq: int) -> str | None:
        index = bisect_left(self._seqs, seq)
        if index < len(self._seqs) and self._seqs[index] == seq:
            return self._digests[index * 32 : index * 32 + 32].hex()
        return None

    def by_seq(self) -> dict[int, str]:
        return dict(zip(self._seqs, self._digests.hex(" ", 32).split(), strict=True))
