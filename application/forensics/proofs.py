"""Prove single events against a signed root, on a ledger that may be damaged elsewhere.

Stored nodes and neighbouring events only suggest hashes. Nothing counts until an inclusion proof
made from them arrives at the root.
"""

from contextlib import suppress
from functools import lru_cache, partial
from itertools import product

import orjson

from ...adapters.store.snapshot import Snapshot
from ...domain.ledger import merkle
from ...domain.ledger.violations import Refused

_BLOCK = 1 << merkle.LOWEST_STORED_LEVEL

Leaves = dict[int, bytes]


class Prover:
    def __init__(self, snapshot: Snapshot, size: int, root: bytes) -> None:
        self._snapshot = snapshot
        self.size = size
        self._root = root
        self._node = lru_cache(1024)(snapshot.subtree)
        self._guesses = lru_cache(4)(self._guess_leaves)
        self._proven = lru_cache(1024)(self._prove_block)

    def proves(self, seq: int, data: object) -> bool:
        if not (isinstance(data, bytes) and 0 <= seq < self.size):
            return False
        return self._proven(seq - seq % _BLOCK).get(seq) == merkle.leaf_hash(data)

    def _prove_block(self, start: int) -> Leaves:
        """One leaf's proof covers its whole block, since its siblings are hashed from the rest."""
        unstored_tail = self.size - self.size % _BLOCK
        with suppress(Refused), self._snapshot.errors_named():
            for tail, block in product(self._guesses(unstored_tail), self._guesses(start)):
                subtrees = partial(self._subtree, tail | block)
                proof = merkle.inclusion_proof(start, self.size, subtrees)
                if merkle.verify_inclusion(block[start], start, self.size, proof, self._root):
                    return block
        return {}

    def _subtree(self, leaves: Leaves, size: int, level: int) -> bytes:
        if level >= merkle.LOWEST_STORED_LEVEL:
            return self._node(size, level)
        if level == 0:
            return leaves[size - 1]
        halves = (size - (1 << level - 1), size)
        return merkle.node_hash(*(self._subtree(leaves, end, level - 1) for end in halves))

    def _guess_leaves(self, start: int) -> tuple[Leaves, Leaves]:
        """As stored; and with a changed or lost event's hash taken from the next one's `prev`."""
        seqs = range(start, min(start + _BLOCK, self.size))
        rows = self._snapshot.events(start, seqs.stop + 2)
        stored = {seq: data for seq, *_, data in rows if isinstance(data, bytes)}
        own = {seq: merkle.leaf_hash(stored.get(seq, b"")) for seq in range(start, seqs.stop + 1)}
        named = {seq - 1: prev for seq, data in stored.items() if (prev := _prev(data))}

        def mended(seq: int) -> bytes:
            next_is_intact = named.get(seq + 1, own[seq + 1]) == own[seq + 1]
            return named.get(seq, own[seq]) if next_is_intact else own[seq]

        return {seq: own[seq] for seq in seqs}, {seq: mended(seq) for seq in seqs}


def _prev(data: bytes) -> bytes | None:
    try:
        return bytes.fromhex(orjson.loads(data)["prev"])
    except ValueError, TypeError, LookupError:
        return None
