"""The saved pages of each row of a spreadsheet, as evidence.

A ref is looked up in the folder's listing and never joined to its path, so it cannot lead outside.
"""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..domain import secrets
from ..domain.dispatch.manifest import MAX_PAYLOAD_BYTES
from ..domain.errors import InputError
from ..domain.jsontext import JsonObject
from . import text_files

MAX_PAGE_BYTES = 20_000_000

_PAGES = (".html", ".htm", ".xhtml")
_LOOKS_LIKE_PAGE = re.compile(r"\s*<(?:!doctype html|html)", re.IGNORECASE)
# Some of these decode as UTF-8, but what a reader sees is not what they hold.
_NOT_TEXT = frozenset(
    {".pdf", ".rtf", ".doc", ".docx", ".odt", ".xls", ".xlsx", ".ods", ".ppt", ".pptx", ".zip"}
    | {".mht", ".mhtml", ".eml", ".webarchive", ".url", ".webloc"}
    | {".gif", ".heic", ".jpeg", ".jpg", ".png", ".svg", ".webp"}
)
_SYSTEM_FILES = frozenset({"thumbs.db", "desktop.ini", "__macosx"})
_NOT_IN_NAMES = re.compile(r'[/\\:*?"<>|]')
# What people and browsers put in place of those. Finder shows a colon as a slash.
_STAND_INS = ("-", "_", ":", " ", "")


@dataclass
class Pack:
    """One row's sources. With neither evidence nor problems, it has none."""

    evidence: list[JsonObject] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class SourceFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._root = Path(os.path.realpath(path))
        self._by_name: dict[str, list[tuple[str, Path]]] = {}
        self._taken_by: dict[Path, str] = {}
        for entry in _listing(path):
            name = unicodedata.normalize("NFC", entry.name if entry.is_dir() else entry.stem)
            self._by_name.setdefault(_loosely(name), []).append((name, entry))

    def place_for(self, ref: str) -> Path | None:
        """Where to tell a person to put a row's pages, unless that folder would be hidden."""
        return None if ref.startswith(".") else self.path / _NOT_IN_NAMES.sub("-", ref[:200])

    def pack(self, ref: str) -> Pack:
        """The files in the folder named `ref`, and those named `ref` plus an extension."""
        pack, size = Pack(), 0
        try:
            entries = self._entries(ref)
        except InputError as error:
            return Pack(problems=[*error.problems])
        for file in self._files(entries, pack.problems):
            try:
                pack.evidence.append(self._evidence(file))
            except InputError as error:
                pack.problems += error.problems
                continue
            size += len(pack.evidence[-1]["excerpt"].encode())
            if size > MAX_PAYLOAD_BYTES:
                limit = f"{MAX_PAYLOAD_BYTES:,} bytes of text"
                pack.problems.append(f"with {file} its sources pass {limit}; shorten or split them")
                break
        return pack

    def _entries(self, ref: str) -> list[Path]:
        """A loose match must be the only one both ways, or a row would get another's sources."""
        spellings = (ref, *(_NOT_IN_NAMES.sub(mark, ref) for mark in _STAND_INS))
        keys = dict.fromkeys(map(_loosely, spellings))
        near = [found for key in keys for found in self._by_name.get(key, ())]
        near = [(name, entry) for name, entry in near if name == ref] or near
        entries = [entry for _, entry in near]
        if len({name for name, _ in near}) > 1:
            names = " and ".join(map(str, entries))
            raise InputError(f"{names} could each be its source; rename one")
        for entry in entries:
            if (other := self._taken_by.setdefault(entry, ref)) != ref:
                raise InputError(
                    f'{entry} could be its source or that of "{other[:200]}"; give each its own '
                    "folder, or choose another column with --ref"
                )
        return entries

    def _files(self, entries: list[Path], problems: list[str]) -> Iterator[Path]:
        waiting, seen = [(entry, self._root) for entry in reversed(entries)], set()
        while waiting:
            entry, real_parent = waiting.pop()
            is_link = entry.is_symlink()
            real = Path(os.path.realpath(entry)) if is_link else real_parent / entry.name
            if real in seen:
                continue
            seen.add(real)
            if is_link and not real.is_relative_to(self._root):
                problems.append(f"{entry} is a link to outside {self.path}; copy the file in")
            elif real.is_file():
                yield entry
            elif not real.is_dir():
                problems.append(f"{entry} is not a readable file, or is a broken link; remove it")
            else:
                try:
                    waiting += [(inner, real) for inner in reversed(_listing(entry))]
                except InputError as error:
                    problems += error.problems

    def _evidence(self, file: Path) -> JsonObject:
        name = unicodedata.normalize("NFC", file.relative_to(self.path).as_posix())
        if name.encode(errors="replace").decode() != name:
            raise InputError(f"{file}: its name is not valid Unicode; rename it")
        return {"source_id": name, "url": f"file:{name}", "excerpt": _text(file)}


def _text(file: Path) -> str:
    if file.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{file} is not text; save its text as .txt, .md or .html, or remove it")
    text = text_files.read(file, MAX_PAGE_BYTES)
    if file.suffix.lower() in _PAGES or _LOOKS_LIKE_PAGE.match(text):
        from .html_text import CrowdedTag, visible_text

        try:
            text = visible_text(text)
        except CrowdedTag as error:
            raise InputError(f"{file}: {error}; save its text as .txt") from None
    if not text.strip():
        raise InputError(f"{file} has no text that a reader would see; save it again, or remove it")
    if secrets.holds_secret(text):
        raise InputError(f"{file} holds what looks like a credential; remove that")
    return text.strip()


def _listing(folder: Path) -> list[Path]:
    """Without what a system or a browser puts beside the files that a person saved."""
    try:
        entries = sorted(folder.iterdir(), key=lambda e: unicodedata.normalize("NFC", e.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    assets = {f"{entry.stem}_files" for entry in entries if entry.suffix.lower() in _PAGES}
    return [
        entry
        for entry in entries
        if not entry.name.startswith((".", "~$"))
        and entry.name.lower() not in _SYSTEM_FILES
        and entry.name not in assets
    ]


def _loosely(name: str) -> str:
    """Some file systems ignore letter case, and Windows drops the dot that ends "Acme Inc."."""
    return " ".join(name.casefold().split()).rstrip(". ")
