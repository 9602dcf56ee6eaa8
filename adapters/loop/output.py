"""Keep a bounded, masked part of what a process prints."""

import io
import os
from collections.abc import Callable
from functools import cache

from ...domain import secrets

MAX_LINE_BYTES = 32_000_000
# Kept beyond each cut until masking is done, so that a cut does not hide a secret's shape.
_MARGIN = 8_192
_SHORTEST_SECRET = 12


def masked(text: str) -> str:
    """Valid Unicode, without secret-shaped values or those of our own secret-named variables."""
    named = (os.environ[name] for name in os.environ if _names_secret(name))
    values = (value for value in named if len(value) >= _SHORTEST_SECRET)
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, secrets.MASK)
    return secrets.mask(text).encode(errors="replace").decode()


@cache
def _names_secret(name: str) -> bool:
    return secrets.names_secret(name) or name.upper().endswith(("_TOKEN", "_KEY"))


def _masked_bytes(data: bytearray) -> bytes:
    return masked(data.decode(errors="replace")).encode()


class Excerpt:
    """The first quarter and the last three quarters of `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self._head_size, self._tail_size = limit // 4, limit - limit // 4
        self._head, self._tail = bytearray(), bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = self._head_size + _MARGIN - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -(self._tail_size + _MARGIN)]

    def text(self) -> str:
        if self._size == len(self._head) + len(self._tail):
            return _masked_bytes(self._head + self._tail).decode()
        head = _masked_bytes(self._head)[:-_MARGIN].decode(errors="ignore")
        tail = _masked_bytes(self._tail)[_MARGIN:].decode(errors="ignore")
        return f"{head}\n[cut here: {self._size:,} bytes were printed in all]\n{tail}"


class Lines:
    """Hands on whole lines, and drops one that is absurdly long."""

    def __init__(self, receive: Callable[[bytes], None]) -> None:
        self._receive = receive
        self._line = bytearray()

    def add(self, data: bytes) -> None:
        for piece in io.BytesIO(data):
            if len(self._line) <= MAX_LINE_BYTES:
                self._line += piece
            if piece.endswith(b"\n"):
                self.flush()

    def flush(self) -> None:
        if 0 < len(self._line) <= MAX_LINE_BYTES:
            self._receive(bytes(self._line))
        self._line.clear()
