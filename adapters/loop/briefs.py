"""Find, read and adopt the files of a brief."""

import json
import os
import stat
from pathlib import Path

from ...domain import jsontext
from ...domain.errors import InputError, StorageError
from ...domain.jsontext import JsonObject
from ...domain.loop.brief import Brief, Document
from ...domain.loop.brief_parsing import parse_brief, state_object
from ...domain.loop.terms import SKILL_FOLDER
from .. import files, text_files
from .output import masked

MAX_FILE_BYTES = 2_000_000
_CONSUMER = "ralph"


def read_brief(
    root: Path, *, plan: Path | None = None, spec: Path | None = None, state: Path | None = None
) -> Brief:
    """The named files and the others of their slug. With none named, an empty brief."""
    named = [path for path in (plan, spec, state) if path]
    for path in named:
        slug = path.stem.removeprefix("plan-").removeprefix("deep-interview-")
        for folder in (path.resolve().parent.parent, root / SKILL_FOLDER):
            reviews = _loose_object(folder / "plans" / f"reviews-{slug}.json")
            plan = plan or _existing(folder / "plans" / f"plan-{slug}.md")
            spec = spec or _existing(folder / "specs" / f"deep-interview-{slug}.md")
            state = state or _existing(folder / "state" / f"deep-interview-{slug}.json")
            spec = spec or _linked(root, reviews.get("source_brief_spec"))
            state = state or _linked(root, reviews.get("source_brief_state"))
    return parse_brief(*(_document(root, path) if path else None for path in (state, spec, plan)))


def adopt(root: Path, brief: Brief) -> None:
    """Append `ralph` to `consumed_by` in the brief's state, once, keeping every other key."""
    if brief.state is None or not (path := (root / brief.state.path).resolve()).is_file():
        return
    state = state_object(
        Document(path=brief.state.path, text=text_files.read(path, MAX_FILE_BYTES))
    )
    consumers = state.get("consumed_by") or []
    if _CONSUMER in consumers:
        return
    text = json.dumps(
        state | {"consumed_by": [*consumers, _CONSUMER]}, indent=2, ensure_ascii=False
    )
    try:
        with files.replacing(path) as file:
            file.write(f"{text}\n".encode())
            os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
    except OSError as error:
        raise StorageError(f"{path}: cannot mark the brief as adopted: {error.strerror}") from None


def _document(root: Path, path: Path) -> Document:
    text = masked(text_files.read(path, MAX_FILE_BYTES))
    place = path.resolve()
    if place.is_relative_to(root.resolve()):
        place = place.relative_to(root.resolve())
    return Document(path=os.fsencode(place).decode(errors="backslashreplace"), text=text)


def _existing(path: Path) -> Path | None:
    return path if path.is_file() else None


def _linked(root: Path, link: object) -> Path | None:
    """A model wrote the link, so it may not lead to just any file on this machine."""
    path = _existing(root / link) if isinstance(link, str) else None
    return path if path and path.resolve().is_relative_to(root.resolve() / SKILL_FOLDER) else None


def _loose_object(path: Path) -> JsonObject:
    try:
        document = jsontext.parse(text_files.read(path, MAX_FILE_BYTES))
    except InputError, jsontext.JsonError:
        return {}
    return document if isinstance(document, dict) else {}
