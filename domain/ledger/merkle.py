"""The Merkle tree of RFC 6962, section 2.1: hashing, and inclusion and consistency proofs."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

# Smaller subtrees are not stored: hashing 16 events again is cheaper than a row for each.
LOWEST_STORED_LEVEL = 4


class Node(NamedTuple):
    """The root of the 2**level leaves that end at tree size `size`."""

    size: int
    level: int
    digest: bytes


Subtrees = Callable[[int, int], bytes]
"""Gives a node's digest from its `size` and `level`."""


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Frontier:
    """A growing tree that keeps only the roots of its largest whole subtrees."""

    def __init__(self) -> None:
        self.size = 0
        self.new_nodes: list[Node] = []
        self._peaks: list[bytes] = []

    def append(self, digest: bytes) -> None:
        self.size = size = self.size + 1
        level, peaks = 0, self._peaks
        while not size >> level & 1:
            digest = node_hash(peaks.pop(), digest)
            level += 1
            if level >= LOWEST_STORED_LEVEL:
                self.new_nodes.append(Node(size, level, digest))
        peaks.append(digest)

    def root(self) -> bytes:
        return _join(self._peaks) if self._peaks else sha256().digest()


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
    siblings = _siblings(index, index + 1, size)
    if len(siblings) != len(proof):
        return False
    for (start, _), sibling in zip(siblings, proof, strict=True):
        leaf = node_hash(sibling, leaf) if start < index else node_hash(leaf, sibling)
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
