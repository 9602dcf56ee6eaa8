"""Check that a quote is a real passage of the source that it cites."""

import re
from collections.abc import Iterable

from ..normal_form import normalized
from .calls import Rejected
from .terms import Defect

MIN_QUOTE_WORDS = 3
MIN_QUOTE_CHARS = 12
# Each quote is a search of its source, so their number times its length needs a bound.
MAX_CHARS_SEARCHED = 1_000_000_000

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_UNSPACED_PASSAGE = re.compile(f"(?:[^{_UNSPACED}]*+[{_UNSPACED}]){{6}}")
_WORDS = re.compile(rf"(?:\W*+\w\S*+){{{MIN_QUOTE_WORDS}}}")
# Matches at a position that lies inside a word or a number: "5 million" is not in "2.5 million".
_INSIDE_TOKEN = re.compile(
    rf"(?<=[^\W{_UNSPACED}])[^\W{_UNSPACED}]|(?<=\d[.,])\d|(?<=\d)[.,]\d",
)
_MAX_OCCURRENCES = 200

_QUOTE_MARKS = '"`\u00b4\u2018\u2019\u201a\u201b\u201c\u201d\u201e\u201f\u00ab\u00bb\u2039\u203a'
# Web pages use these, and on screen they are the plain hyphen.
_HYPHENS = "\u2010\u2011"
_INVISIBLE = "\u00ad\u200b\u2060\ufeff"
# NFKC would turn "10²" into "102", so raised, lowered and fraction digits are moved out of its way.
_SMALL_DIGITS = [0xB2, 0xB3, 0xB9, 0xBC, 0xBD, 0xBE, *range(0x2070, 0x208A), *range(0x2150, 0x2160)]
_FOLD: dict[int, int | None] = {
    **{ord(mark): ord("'") for mark in _QUOTE_MARKS},
    **{ord(mark): ord("-") for mark in _HYPHENS},
    **{ord(mark): None for mark in _INVISIBLE},
    **{code: 0xF0000 + code for code in _SMALL_DIGITS},
}
# `translate` looks every character up, so a search picks out the few that it would change.
_FOLDED = re.compile(f"[{re.escape(''.join(map(chr, _FOLD)))}]+")


def fold(text: str) -> str:
    """Remove differences of whitespace, Unicode form and quote marks."""
    if not text.isascii():
        text = normalized("NFKC", _FOLDED.sub(_replacement, text))
    text = text.replace('"', "'").replace("`", "'").strip()
    return text if "  " not in text and text.isprintable() else " ".join(text.split())


def _replacement(found: re.Match[str]) -> str:
    return found[0].translate(_FOLD)


class Sources:
    """The passages that a result may quote, by URL."""

    def __init__(self, passages: Iterable[tuple[str, str]]) -> None:
        self._passages: dict[str, list[str]] = {}
        self._folded: dict[str, str] = {}
        self._searched = 0
        for url, passage in passages:
            self._passages.setdefault(url, []).append(passage)

    def check(self, urls: list[str], quote: str, place: str) -> None:
        """Require every URL to be in the evidence, and the quote to be in one of them."""
        for url in urls:
            if url not in self._passages:
                raise Rejected(
                    Defect.UNKNOWN_SOURCE,
                    f"{place} cites {url[:200]!r}, which is not a URL in the evidence",
                )
        wanted = fold(quote)
        is_passage = _is_passage(wanted)
        for text in map(self._text, urls):
            if self._searched > MAX_CHARS_SEARCHED:
                raise Rejected(
                    Defect.REPLY_TOO_LARGE,
                    f"{place} is past the most quotes that can be checked against sources this "
                    "long; give fewer",
                )
            self._searched += len(text)
            # However short it is, a whole excerpt will do.
            if _occurs(wanted, text) if is_passage else wanted and f"\n{wanted}\n" in text:
                return
        if not is_passage:
            raise Rejected(
                Defect.QUOTE_TOO_SHORT,
                f"{place}.quote is too short; quote a passage of at least "
                f"{MIN_QUOTE_WORDS} words and {MIN_QUOTE_CHARS} characters",
            )
        raise Rejected(
            Defect.QUOTE_NOT_FOUND,
            f"{place}.quote ({quote[:120]!r}) is not in an excerpt of the cited source; "
            "copy a passage word for word",
        )

    def _text(self, url: str) -> str:
        # A folded quote has no line break, so it cannot match across two excerpts.
        if url not in self._folded:
            passages = dict.fromkeys(self._passages[url])
            self._folded[url] = "\n".join(["", *map(fold, passages), ""])
        return self._folded[url]


def _is_passage(quote: str) -> bool:
    if len(quote) >= MIN_QUOTE_CHARS and _WORDS.match(quote):
        return True
    return _UNSPACED_PASSAGE.match(quote) is not None


def _occurs(quote: str, text: str) -> bool:
    start = -1
    for _ in range(_MAX_OCCURRENCES):
        start = text.find(quote, start + 1)
        if start < 0:
            break
        if not (_INSIDE_TOKEN.match(text, start) or _INSIDE_TOKEN.match(text, start + len(quote))):
            return True
    return False
