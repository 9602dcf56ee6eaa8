"""How one generation's documents differ from another's, a line for each value."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

# Matching takes time that grows with the square of the lines, so past this it is not tried.
MAX_LINES_MATCHED = 2_000
_NAMING_FIELDS = ("source_id", "name", "statement")
_LABEL_CHARS = 32


def diff(old: Any, new: Any) -> list[str]:
    """Lines that start with "- " or "+ "."""
    before, after = list(_lines(old, "")), list(_lines(new, ""))
    if max(len(before), len(after)) > MAX_LINES_MATCHED:
        was, now = set(before), set(after)
        gone = [f"- {line}" for line in before if line not in now]
        return gone + [f"+ {line}" for line in after if line not in was]
    changed: list[str] = []
    for tag, old_from, old_to, new_from, new_to in SequenceMatcher(
        None, before, after
    ).get_opcodes():
        if tag != "equal":
            changed += (f"- {line}" for line in before[old_from:old_to])
            changed += (f"+ {line}" for line in after[new_from:new_to])
    return changed


def _lines(node: Any, place: str) -> Iterator[str]:
    """A list's items go by name, not number, so that removing one does not change the rest."""
    if isinstance(node, dict):
        for name, member in node.items():
            yield from _lines(member, f"{place}.{name}" if place else name)
    elif isinstance(node, list):
        for item in node:
            yield from _lines(item, place + _label(item))
    else:
        yield from (f"{place}: {line}" for line in str(node).split("\n") if line)


def _label(item: Any) -> str:
    names = (item[field] for field in _NAMING_FIELDS if isinstance(item, dict) and field in item)
    name = " ".join(str(next(names, "")).split())
    cut = "…" if len(name) > _LABEL_CHARS else ""
    return f"[{name[:_LABEL_CHARS]}{cut}]" if name else ""
