"""Unicode normal forms in linear time. Python's own are quadratic in a pile of accents."""

import re
import unicodedata
from typing import Literal

_PIECE_CHARS = 250
# Nothing combines across a cut before ASCII or Han, so a piece runs on to one if it is near.
_PIECE = re.compile(
    rf".{{1,{_PIECE_CHARS}}}[^\x00-\x7f\u3001\u3002\u4e00-\u9fff]{{0,{_PIECE_CHARS}}}", re.DOTALL
)


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    if len(text) <= _PIECE_CHARS:
        return unicodedata.normalize(form, text)
    if unicodedata.is_normalized(form, text):  # It stops at the first accent that is out of order.
        return text
    return "".join([unicodedata.normalize(form, piece) for piece in _PIECE.findall(text)])
