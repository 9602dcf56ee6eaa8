"""Small things that every display needs."""

import re
from collections.abc import Iterable
from itertools import islice

# Control characters, the marks that reorder text on screen, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: object) -> str:
    """Users' and models' text, with whatever a screen would obey spelled out."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Iterable[str], total: int, separator: str = ", ") -> str:
    """The first ten, and how many more there are."""
    first = [*islice(names, 10)]
    more = [f"and {total - len(first):,} more"] if total > len(first) else []
    return separator.join([*first, *more])
