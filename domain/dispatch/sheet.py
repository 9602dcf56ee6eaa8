"""A spreadsheet with a job a row, and the task that its cells fill in."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from ..normal_form import normalized

REF_COLUMN = "ref"

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_COLUMNS_SHOWN = 20


class ColumnError(ValueError):
    """A name that is no column's, or more than one's."""


class Row(NamedTuple):
    number: int
    """As a spreadsheet shows it."""
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


def column_key(name: str) -> str:
    """Names that differ only in letter case, spacing or Unicode form mean the same column."""
    return " ".join(normalized("NFC", name).casefold().replace("_", " ").split())


@dataclass(frozen=True)
class Sheet:
    header: Row
    rows: list[Row]

    @cached_property
    def columns(self) -> dict[int, str]:
        """By position. One with no name is kept only if it holds something."""
        used = {index for row in self.rows for index, cell in enumerate(row.cells) if cell}
        return {
            index: name or f"Column {index + 1}"
            for index, name in enumerate(self.header.cells)
            if name or index in used
        }

    def has(self, name: str) -> bool:
        return column_key(name) in map(column_key, self.columns.values())

    def position(self, name: str) -> int:
        near = [i for i, column in self.columns.items() if column_key(column) == column_key(name)]
        found = [index for index in near if self.columns[index] == name] or near
        if len(found) == 1:
            return found[0]
        where = f"the header (row {self.header.number})"
        if found:
            raise ColumnError(f"is in {where} {len(found)} times; give each column its own name")
        names = [column[:60] for column in self.columns.values()]
        if nearest := get_close_matches(name[:60], names, n=1):
            raise ColumnError(f"is not in {where}; did you mean {nearest[0]}?")
        raise ColumnError(f"is not in {where}, which has: {', '.join(names[:_COLUMNS_SHOWN])}")

    def overflows(self, row: Row) -> bool:
        return any(row.cells[len(self.header.cells) :])

    def pairs(self, row: Row) -> list[tuple[str, str]]:
        return [(name, row.cell(index)) for index, name in self.columns.items()]


@dataclass(frozen=True)
class TaskTemplate:
    """`{Column}` stands for a cell, and `{{` and `}}` for braces."""

    text: str

    @property
    def columns(self) -> list[str]:
        found = (match[1] for match in _PLACEHOLDER.finditer(self.text))
        return [name for name in dict.fromkeys(found) if name is not None]

    def fill(self, cells: dict[str, str]) -> str:
        return _PLACEHOLDER.sub(
            lambda match: match[0][0] if match[1] is None else cells.get(match[1], match[0]),
            self.text,
        )
