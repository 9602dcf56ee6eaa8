"""Read the jobs in a manifest file: JSON, or JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..domain import jsontext, secrets
from ..domain.dispatch.manifest import MAX_MANIFEST_BYTES, Unreadable
from ..domain.errors import InputError
from . import files, text_files

JSON_LINES = (".jsonl", ".ndjson")
JSON = (".json", *JSON_LINES)
SHEETS = (".csv", ".tsv")
_SPREAD_OVER_LINES = re.compile(r"\s*(?:\[|\{ *\n)")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def is_sheet(path: Path, *, has_task: bool) -> bool:
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f'{path}: save the sheet as "CSV UTF-8", and seed that file')
    return path.suffix.lower() in SHEETS or (has_task and path.suffix.lower() not in JSON)


def read_entries(path: Path) -> Iterator[tuple[str, object]]:
    """Each job, after the words that say where in the file it is."""
    if path.suffix.lower() in JSON_LINES:
        return _lines(path)
    return ((f"jobs[{index}]", entry) for index, entry in enumerate(_array(path)))


def _array(path: Path) -> list[object]:
    try:
        document = jsontext.parse(files.read_bounded(path, MAX_MANIFEST_BYTES))
    except jsontext.JsonError as error:
        hint = "; a file with a job a line is named .jsonl" if "Extra data" in str(error) else ""
        raise InputError(secrets.mask(f"{path}: not valid JSON: {error}{hint}")) from None
    jobs = document.get("jobs") if isinstance(document, dict) else None
    if not isinstance(jobs, list):
        raise InputError(f'{path}: a manifest is a JSON object with a "jobs" array')
    return jobs


def _lines(path: Path) -> Iterator[tuple[str, object]]:
    text = text_files.read(path, MAX_MANIFEST_BYTES)
    if not text.strip():
        raise InputError(f"{path}: the file is empty; it needs a job on each line")
    if _SPREAD_OVER_LINES.match(text):
        raise InputError(
            f"{path}: JSON Lines has one whole job on each line; for an array, or a job on several "
            'lines, use a .json file that holds {"jobs": [...]}'
        )
    # Not splitlines(): JSON text may hold U+2028, which ends no line here.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                # Files that were joined together each bring their own byte-order mark.
                yield f"line {number}", jsontext.parse(line.removeprefix("\ufeff"))
            except jsontext.JsonError as error:
                why = str(error).removeprefix("line 1, ")
                yield f"line {number}", Unreadable(f"not one whole JSON object: {why}")
