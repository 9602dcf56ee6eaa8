"""Read the jobs in a manifest file."""

from pathlib import Path
from typing import Any

from ..domain import jsontext
from ..domain.dispatch.manifest import MAX_MANIFEST_BYTES
from ..domain.errors import InputError
from . import files


def read_json(path: Path, limit: int) -> Any:
    try:
        return jsontext.parse(files.read_bounded(path, limit))
    except jsontext.JsonError as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


def read_entries(path: Path) -> list[object]:
    document = read_json(path, MAX_MANIFEST_BYTES)
    jobs = document.get("jobs") if isinstance(document, dict) else None
    if not isinstance(jobs, list):
        raise InputError(f'{path}: a manifest is a JSON object with a "jobs" array')
    return jobs
