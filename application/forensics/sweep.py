"""Prove that an index left no event out, by hashing the whole chain and decoding none of it."""

import re
from collections.abc import Collection, Mapping
from hashlib import sha256
from itertools import batched

import orjson

from ...adapters.store.snapshot import Snapshot
from ...domain.ledger.violations import Violation, refuse
from .proofs import Prover

_BATCH = 512


def count_mentions(
    snapshot: Snapshot, prover: Prover, field_values: Mapping[str, Collection[str]]
) -> int:
    """How often the signed log gives one of these fields one of its values.

    Events are canonical JSON, in which a member has one spelling and no string holds a bare quote.
    """
    wanted = [
        re.compile(b'"%b":(?:%b)' % (name.encode(), b"|".join(map(_spelled, values))))
        for name, values in field_values.items()
        if values
    ]
    mentions, size = 0, 0
    link, data = b"", b""
    for batch in batched((row[4] for row in snapshot.events()), _BATCH, strict=False):
        for data in batch:
            if data.find(link) < 0:
                refuse(Violation("chain", size, "the chain breaks here or soon after"))
            link = b'"prev":"' + sha256(b"\0" + data).hexdigest().encode()
        joined = b"".join(batch)
        mentions += sum(len(pattern.findall(joined)) for pattern in wanted)
        size += len(batch)
    # The last event names the one before it, and so on back: its proof is the proof of them all.
    if size != prover.size or not prover.proves(size - 1, data):
        refuse(Violation("inclusion", size - 1, "the chain does not end at the signed head"))
    return mentions


def _spelled(value: str) -> bytes:
    return re.escape(orjson.dumps(value))
