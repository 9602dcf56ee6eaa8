"""One step for many events, and then the next, stays in the processor's cache and is quicker."""

from collections.abc import Iterator
from itertools import islice

_SIZE = 200


def batches[T](items: Iterator[T]) -> Iterator[list[T]]:
    """Unlike `itertools.batched`, it keeps what came before an error, such as a torn page."""
    while True:
        batch: list[T] = []
        try:
            batch.extend(islice(items, _SIZE))
        except Exception:
            yield batch
            raise
        if not batch:
            return
        yield batch
