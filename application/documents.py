"""A JSON object that a user typed, or saved in a file."""

from pathlib import Path

from ..adapters import files
from ..domain import jsontext
from ..domain.errors import InputError

MAX_DOCUMENT_BYTES = 10_000_000


def json_object(source: Path | str, name: str) -> jsontext.JsonObject:
    """`name` is how an error refers to text that came from no file."""
    place = source if isinstance(source, Path) else name
    text = files.read_bounded(source, MAX_DOCUMENT_BYTES) if isinstance(source, Path) else source
    try:
        document = jsontext.parse(text)
    except jsontext.JsonError as error:
        raise InputError(f"{place}: not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{place}: should be a JSON object")
    return document
