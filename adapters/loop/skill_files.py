"""The JSON files in `.oh-my-pi/ralph/`. No loop reads them back."""

from contextlib import suppress
from pathlib import Path

import orjson

from ...domain.errors import InputError, StorageError
from ...domain.jsontext import JsonObject
from ...domain.loop.terms import SKILL_FOLDER
from .. import files


def folder_in(root: Path) -> Path:
    return root / SKILL_FOLDER / "ralph"


def write(root: Path, state: JsonObject, progress: JsonObject) -> None:
    """Each file is replaced whole, unless it is already right."""
    folder = folder_in(root)
    if folder.resolve() != folder:
        raise StorageError(f"{folder} is behind a symbolic link, so nothing is written there")
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    wanted = {
        ".gitignore": b"*\n",
        "progress.json": orjson.dumps(progress, option=options),
        "state.json": orjson.dumps(state, option=options),
    }
    try:
        files.make_private_folder(folder)
        for name, data in wanted.items():
            if not _holds(folder / name, data):
                files.write_atomically(folder / name, data)
    except OSError as error:
        raise StorageError(f"cannot write in {folder}: {error.strerror}") from None


def _holds(path: Path, data: bytes) -> bool:
    with suppress(InputError):
        return path.is_file() and files.read_bounded(path, len(data)) == data
    return False
