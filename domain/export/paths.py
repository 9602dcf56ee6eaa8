"""Inclusion paths for many leaves of one tree. Neighbours share most of theirs, so it is kept."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import lru_cache

from ..ledger.merkle import LOWEST_STORED_LEVEL, Subtrees, leaf_hash, node_hash, range_hash

_BLOCK = 1 << LOWEST_STORED_LEVEL
_REMEMBERED = 2048


class Paths:
    """`stored` gives the tree's nodes, and `leaves` the events from one seq up to another."""

    def __init__(
        self, size: int, stored: Subtrees, leaves: Callable[[int, int], Sequence[bytes]]
    ) -> None:
        self._size = size
        self._stored = stored
        self._leaves = leaves
        self._above = lru_cache(_REMEMBERED)(self._path_from)
        self._block = lru_cache(_REMEMBERED // _BLOCK)(self._hash_block)

    def of(self, seq: int) -> tuple[str, ...]:
        """The sibling hashes from the leaf up, in base64."""
        return self._path_from(0, seq)

    def _path_from(self, level: int, index: int) -> tuple[str, ...]:
        if 1 << level >= self._size:
            return ()
        above = self._above(level + 1, index >> 1)
        sibling = index ^ 1
        start = sibling << level
        if start >= self._size:
            return above
        if level < LOWEST_STORED_LEVEL:
            digest = self._block(start // _BLOCK)[level][start % _BLOCK >> level]
        else:
            digest = range_hash(start, min(start + (1 << level), self._size), self._stored)
        return b64encode(digest).decode(), *above

    def _hash_block(self, number: int) -> list[list[bytes]]:
        """The levels too low to be stored. A last node with no sibling moves up as it is."""
        start = number * _BLOCK
        levels = [[*map(leaf_hash, self._leaves(start, min(start + _BLOCK, self._size)))]]
        while len(levels) < LOWEST_STORED_LEVEL:
            below = levels[-1]
            paired = [*map(node_hash, below[::2], below[1::2], strict=False)]
            levels.append(paired + below[2 * len(paired) :])
        return levels
