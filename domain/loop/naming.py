"""How events name a work tree without holding its path, and how messages name many things."""

from collections.abc import Sequence
from hashlib import sha256


def work_tree_id(root: str) -> str:
    return sha256(root.encode(errors="surrogateescape")).hexdigest()


def some(names: Sequence[str], shown: int = 5, separator: str = ", ") -> str:
    more = len(names) - shown
    return separator.join(names[:shown]) + (f" and {more:,} more" if more > 0 else "")
