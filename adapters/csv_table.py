"""Read a table as spreadsheets save it: any usual separator, a title above it, empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..domain.dispatch.manifest import MAX_MANIFEST_BYTES
from ..domain.dispatch.sheet import Row, Sheet, column_key
from ..domain.errors import InputError
from ..domain.normal_form import normalized
from . import text_files

MAX_COLUMNS = 1_000

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([^" \n])"?\n', re.IGNORECASE)
_ROWS_SEARCHED = 30
_CHARS_SEARCHED = 1_000_000


@dataclass(frozen=True, order=True)
class _Header:
    """A guess at the header. The better guess is the greater."""

    columns_named: int
    width: int
    nearness_to_top: int


def read_sheet(path: Path, expected_columns: Collection[str]) -> Sheet:
    """The header is the first full row, among those that have most of `expected_columns`."""
    text, separators = text_files.read(path, MAX_MANIFEST_BYTES), _SEPARATORS
    if hint := _EXCEL_HINT.match(text):
        text, separators = text[hint.end() :], hint[1]
    expected = set(map(column_key, expected_columns))
    guesses = {each: _guess_header(text[:_CHARS_SEARCHED], each, expected) for each in separators}
    separator = max(guesses, key=guesses.__getitem__)
    rows = [row for row in _rows(path, text, separator) if any(row.cells)]
    if not rows:
        raise InputError(f"{path}: the file is empty; it needs a header, then a row for each job")
    header, *body = (row for row in rows if row.number >= -guesses[separator].nearness_to_top)
    sheet = Sheet(header, [row for row in body if row.cells != header.cells])
    if len(sheet.columns) > MAX_COLUMNS:
        raise InputError(f"{path}: it has more than {MAX_COLUMNS:,} columns; keep those you need")
    return sheet


def _guess_header(text: str, separator: str, expected: set[str]) -> _Header:
    rows: list[tuple[int, list[str]]] = []
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    filled = (row for row in enumerate(reader, 1) if any(map(str.strip, row[1])))
    try:
        for number, cells in islice(filled, _ROWS_SEARCHED):
            rows.append((number, _up_to_last_filled([column_key(cell) for cell in cells])))
    except csv.Error:
        pass  # If this is the separator, the full reading reports it.
    widths = Counter(len(cells) for _, cells in rows)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    return max(
        (_Header(len(expected & {*cells}), min(len(cells), usual), -n) for n, cells in rows),
        default=_Header(0, 0, -1),
    )


def _up_to_last_filled(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _tidy(cell: str) -> str:
    return normalized("NFC", cell).replace("\N{NO-BREAK SPACE}", " ").strip()


def _rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield Row(number, [_tidy(cell) for cell in cells])
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"{path}: row {number + 1} has a cell of over {csv.field_size_limit():,} "
                "characters; put long text in --sources, or close a quote mark that was left open"
            ) from None
        raise InputError(
            f"{path}: row {number + 1} is not valid CSV ({error}); a cell that starts with a "
            'quote mark must end with one, and one inside it is written twice, as ""'
        ) from None
