"""Keep the key, and whatever else a server should not have said, out of the ledger."""

import re

from ...domain import secrets

# Local servers take any key, so people give them words such as "ollama" or "EMPTY".
_PLACEHOLDER = re.compile(r".{,7}|[A-Za-z]{,15}")


class Scrubber:
    def __init__(self, key: str | None) -> None:
        self._key = re.compile("".join(map(_spellings, key))) if key else None
        self._is_placeholder = _PLACEHOLDER.fullmatch(key or "") is not None
        if self._key and self._is_placeholder:
            self._key = re.compile(rf"(?<!\w){self._key.pattern}(?!\w)")

    def answer(self, text: str) -> str:
        """A model's text without the key. A placeholder stays: a model may well use that word."""
        return text if self._is_placeholder else self._without_key(text)

    def label(self, text: str) -> str | None:
        """A model's name or a request id."""
        return _one_line(self.answer(text), 200) or None

    def message(self, text: str, limit: int = 600) -> str:
        # Cutting comes last, or it could leave half of a key that no longer matches.
        return _one_line(self._without_key(text), limit)

    def _without_key(self, text: str) -> str:
        return self._key.sub(secrets.MASK, text) if self._key else text


def _spellings(character: str) -> str:
    """The character as itself, as JSON may escape it, or as a URL may."""
    code = ord(character)
    plain = rf"\\?{re.escape(character)}" if character in '/"\\' else re.escape(character)
    return rf"(?:{plain}|(?i:\\u{code:04x}|%{code:02x}))"


def _one_line(text: str, limit: int) -> str:
    shown = secrets.mask(text).strip()[:limit]
    if shown.isprintable():
        return shown
    return " ".join("".join(c if c.isprintable() else " " for c in shown).split())
