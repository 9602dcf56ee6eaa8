"""Walk what should be stored beside what is."""

from collections.abc import Iterable, Iterator
from typing import Any


def differences(expected: Iterator[Any], stored: Iterator[Any]) -> Iterable[tuple[Any, Any, Any]]:
    """Where two runs of rows, sorted by their first member, differ: (key, expected, stored)."""
    wanted, found = next(expected, None), next(stored, None)
    while wanted is not None or found is not None:
        if wanted == found:
            wanted, found = next(expected, None), next(stored, None)
        elif wanted is not None and found is not None and wanted[0] == found[0]:
            yield wanted[0], wanted, found
            wanted, found = next(expected, None), next(stored, None)
        elif wanted is not None and (found is None or _sorts_before(wanted[0], found[0])):
            yield wanted[0], wanted, None
            wanted = next(expected, None)
        else:
            assert found is not None
            yield found[0], None, found
            found = next(stored, None)


def _sorts_before(expected_key: Any, stored_key: Any) -> bool:
    try:
        return bool(expected_key < stored_key)
    except TypeError:  # A stored key of the wrong type belongs nowhere.
        return False
