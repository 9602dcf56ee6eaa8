"""The text of a file that a user named."""

from pathlib import Path

from ..domain.errors import InputError
from . import files


def read(path: Path, limit: int) -> str:
    """Without a byte-order mark, and with every line end as a line feed."""
    try:
        text = files.read_bounded(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}: line {line} holds a NUL, so it is not text; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")
