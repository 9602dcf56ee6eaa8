"""Notice a server that drops part of a prompt and answers all the same.

The only sign is a prompt token count below what any tokenizer could have made of the text.
"""

import re
import string

from ...domain.dispatch.calls import Request

_SMALLEST_CHECKED = 1_000
_MARGIN = 0.9
# A gateway with no tokenizer estimates at this rate, and it has cut nothing.
_BYTES_PER_TOKEN = 4

_BREAKS = string.punctuation.encode().translate(None, b"'_")
_BREAKS_TO_SPACES = bytes.maketrans(_BREAKS, b" " * len(_BREAKS))
# Scripts without spaces, each with a generous figure for the characters in one token.
_UNSPACED = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff]+"), 3),  # kana and Han
    (re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+"), 6),  # Thai, Lao, Burmese, Khmer
)


def was_cut(request: Request, reported_tokens: int) -> bool:
    prompt = f"{request.system} {request.user}"
    if reported_tokens >= _MARGIN * len(prompt.encode()) / _BYTES_PER_TOKEN:
        return False
    fewest = _fewest_tokens(prompt)
    return fewest >= _SMALLEST_CHECKED and reported_tokens < _MARGIN * fewest


def _fewest_tokens(text: str) -> int:
    """No token spans two words, so each word takes at least one."""
    tokens = 0
    if not text.isascii():
        for script, width in _UNSPACED:
            rest = script.sub("", text)
            tokens += (len(text) - len(rest)) // width
            text = rest
    return tokens + len(text.encode().translate(_BREAKS_TO_SPACES).split())
