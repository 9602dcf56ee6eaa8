"""Checkpoints, as in c2sp.org/tlog-checkpoint: a signed note of a log's name, size and root."""

import re
from base64 import b64encode
from dataclasses import dataclass
from typing import Self

from .note import FormatError, Note, Signer, decode_base64

_TEXT = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,17})\n([^\n]+)\n(?:[^\n]+\n)*+")


@dataclass(frozen=True)
class Checkpoint:
    """Parsing one proves nothing: `trust` decides whether its signature counts."""

    origin: str
    size: int
    root: bytes
    note: Note

    @classmethod
    def parse(cls, data: bytes) -> Self:
        note = Note.parse(data)
        lines = _TEXT.fullmatch(note.text.decode())
        if not lines:
            raise FormatError("a checkpoint's text is an origin, a size and a root, a line each")
        root = decode_base64(lines[3], "the checkpoint's root")
        if len(root) != 32:
            raise FormatError("the checkpoint's root is not a SHA-256 hash")
        return cls(lines[1], int(lines[2]), root, note)

    @classmethod
    def sign(cls, size: int, root: bytes, signer: Signer) -> Self:
        origin = signer.key.name
        text = f"{origin}\n{size}\n{b64encode(root).decode()}\n"
        return cls(origin, size, root, signer.sign_note(text.encode()))

    def __bytes__(self) -> bytes:
        return bytes(self.note)
