"""The Merkle tree of RFC 6962, section 2.1: hashing, and inclusion and consistency proofs."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

# Smaller subtrees are not stored: hashing 16 events again is cheaper than a row for each.
LOWEST_STORED_LEVEL = 4
_LEVELS = 64


class Node(NamedTuple):
    """The root of the 2**level leaves that end at tree size `size`."""

    size: int
    level: int
    digest: bytes


Subtrees = Callable[[int, int], bytes]
"""Gives a node's digest from its `size` and `level`."""


# Copying a hash that has taken in its prefix is a third quicker than starting one.
_new_leaf, _new_node = sha256(b"\x00").copy, sha256(b"\x01").copy


def leaf_hash(data: bytes) -> bytes:
    hasher = _new_leaf()
    hasher.update(data)
    return hasher.digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    hasher = _new_node()
    hasher.update(left + right)
    return hasher.digest()


def root_of(leaves: Sequence[bytes]) -> bytes:
    while len(leaves) > 1:
        unpaired = leaves[len(leaves) & ~1 :]
        leaves = [*map(node_hash, leaves[::2], leaves[1::2], strict=False), *unpaired]
    return leaves[0] if leaves else sha256().digest()


class Nodes:
    """In the order of their size and level, and packed, since an audit keeps them all."""

    def __init__(self) -> None:
        self._places = array("q")
        self._digests = bytearray()

    def add(self, size: int, level: int, digest: bytes) -> None:
        self._places.append(size * _LEVELS + level)
        self._digests += digest

    def get(self, size: int, level: int) -> bytes | None:
        index = bisect_left(self._places, place := size * _LEVELS + level)
        found = index < len(self._places) and self._places[index] == place
        return self._digest(index) if found else None

    def clear(self) -> None:
        del self._places[:], self._digests[:]

    def __iter__(self) -> Iterator[Node]:
        for index, place in enumerate(self._places):
            yield Node(*divmod(place, _LEVELS), self._digest(index))

    def _digest(self, index: int) -> bytes:
        return bytes(self._digests[index * 32 : index * 32 + 32])


class Frontier:
    """A growing tree that keeps only the roots of its largest whole subtrees."""

    def __init__(self) -> None:
        self.size = 0
        self.new_nodes = Nodes()
        self._peaks: list[bytes] = []
        self._loose_leaves: list[bytes] = []

    def append(self, leaf: bytes) -> None:
        self.size += 1
        self._loose_leaves.append(leaf)
        if not self.size % (1 << LOWEST_STORED_LEVEL):
            self._merge()

    def root(self) -> bytes:
        if self._peaks and not self._loose_leaves:
            return _join(self._peaks)
        return _join([*self._peaks, root_of(self._loose_leaves)])

    def _merge(self) -> None:
        level, digest = LOWEST_STORED_LEVEL, root_of(self._loose_leaves)
        self._loose_leaves.clear()
        self.new_nodes.add(self.size, level, digest)
        while not self.size >> level & 1:
            level, digest = level + 1, node_hash(self._peaks.pop(), digest)
            self.new_nodes.add(self.size, level, digest)
        self._peaks.append(digest)


def range_hash(start: int, end: int, subtrees: Subtrees) -> bytes:
    """The hash of the leaves from `start` up to `end`. From 0, it is the root at size `end`."""
    peaks = []
    while start < end:
        level = (end - start).bit_length() - 1
        start += 1 << level
        peaks.append(subtrees(start, level))
    return _join(peaks)


def inclusion_proof(index: int, size: int, subtrees: Subtrees) -> list[bytes]:
    return [range_hash(start, end, subtrees) for start, end in _siblings(index, index + 1, size)]


def verify_inclusion(
    leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes
) -> bool:
    if not 0 <= index < size or len(leaf) != 32:
        return False
    # Above the level where its path meets the last leaf's, a node's siblings are all on its left.
    meets = (index ^ size - 1).bit_length()
    if len(proof) != meets + (index >> meets).bit_count():
        return False
    for level, sibling in enumerate(proof):
        on_left = level >= meets or index >> level & 1
        leaf = node_hash(sibling, leaf) if on_left else node_hash(leaf, sibling)
    return leaf == root


def consistency_proof(old_size: int, size: int, subtrees: Subtrees) -> list[bytes]:
    if old_size in (0, size):
        return []
    start = _last_peak_start(old_size)
    # When the old tree is one whole subtree, the verifier already has its root.
    ranges = [(start, old_size)] if start else []
    ranges += _siblings(start, old_size, size)
    return [range_hash(start, end, subtrees) for start, end in ranges]


def verify_consistency(
    old_size: int, size: int, proof: Sequence[bytes], old_root: bytes, root: bytes
) -> bool:
    if not 0 < old_size <= size:
        return False
    if old_size == size:
        return not proof and old_root == root
    peak_start = _last_peak_start(old_size)
    hashes = [*proof] if peak_start else [old_root, *proof]
    siblings = _siblings(peak_start, old_size, size)
    if len(hashes) != len(siblings) + 1:
        return False
    old = new = hashes[0]
    for (start, _), sibling in zip(siblings, hashes[1:], strict=True):
        if start < peak_start:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
        else:
            new = node_hash(new, sibling)
    return old == old_root and new == root


def _last_peak_start(size: int) -> int:
    return size & (size - 1)


def _siblings(start: int, end: int, size: int) -> list[tuple[int, int]]:
    """The leaf ranges beside the path from the subtree [start, end) up to the root."""

    def descend(low: int, high: int) -> Iterator[tuple[int, int]]:
        while (low, high) != (start, end):
            middle = low + (1 << (high - low - 1).bit_length() - 1)
            if start < middle:
                yield middle, high
                high = middle
            else:
                yield low, middle
                low = middle

    return list(descend(0, size))[::-1]


def _join(peaks: Sequence[bytes]) -> bytes:
    digest = peaks[-1]
    for peak in peaks[-2::-1]:
        digest = node_hash(peak, digest)
    return digest
