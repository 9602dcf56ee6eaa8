"""Each claim of a result, with its quote found in the excerpt that it came from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any
from unicodedata import combining

from ...domain.dispatch.evidence import fold
from ...domain.dispatch.replies import citations
from ...domain.jsontext import JsonObject
from .wording import spelled

CONTEXT_CHARS = 240
_PIECE = re.compile(r".{1,500}\S*", re.DOTALL)


@dataclass(frozen=True)
class Passage:
    """The source's own text: the quoted part, and what stands on each side of it."""

    source_id: str
    before: str
    quoted: str
    after: str


@dataclass(frozen=True)
class Claim:
    statement: str
    details: list[str]
    quote: str
    url: str
    passage: Passage | None
    """None when the excerpt can no longer be read."""


def claims_in(result: Any, evidence: Iterable[JsonObject]) -> list[Claim]:
    """`evidence` is read only as far as is needed to place every quote."""
    cited = list(_cited(result))
    unplaced: dict[str, list[int]] = {}
    for index, (_, urls, _) in enumerate(cited):
        for url in urls:
            unplaced.setdefault(url, []).append(index)
    placed: dict[int, tuple[str, Passage]] = {}
    for item in evidence if cited else ():
        if wanted := [index for index in unplaced.get(item["url"], ()) if index not in placed]:
            excerpt = Excerpt(item["excerpt"])
            for index in wanted:
                if span := excerpt.locate(cited[index][2]):
                    placed[index] = item["url"], _passage(item, *span)
        if len(placed) == len(cited):
            break
    return [
        Claim(*statement, quote, *placed.get(index, (", ".join(urls), None)))
        for index, (statement, urls, quote) in enumerate(cited)
    ]


def without_claims(node: Any) -> Any:
    """The rest of a result, once `claims_in` has taken what it shows."""
    if isinstance(node, list):
        return [rest for item in node if (rest := without_claims(item)) not in ({}, [])]
    if isinstance(node, dict):
        members = () if _citation_of(node) else node.items()
        return {
            name: rest for name, item in members if (rest := without_claims(item)) not in ({}, [])
        }
    return node


class Excerpt:
    """Finds a quote in a source's text, overlooking what the evidence check overlooks."""

    def __init__(self, text: str) -> None:
        # Folded piece by piece, so that a place is traced back through one piece and not the whole.
        pieces = [(piece, made) for piece in _PIECE.finditer(text) if (made := fold(piece[0]))]
        self._pieces = [piece for piece, _ in pieces]
        self._folded = " ".join(made for _, made in pieces)
        self._starts = list(accumulate((len(made) + 1 for _, made in pieces), initial=0))

    def locate(self, quote: str) -> tuple[int, int] | None:
        wanted = fold(quote)
        start = self._folded.find(wanted) if wanted else -1
        if start < 0:
            return None
        if start and self._folded[start - 1] != " ":
            # "5 million" is a poor match inside "2.5 million", if it also stands alone.
            start = self._folded.find(f" {wanted}") + 1 or start
        return self._span_of(start)[0], self._span_of(start + len(wanted) - 1)[1]

    def _span_of(self, place: int) -> tuple[int, int]:
        """The source's character that was folded to `place`, with its accents."""
        index = bisect_right(self._starts, place) - 1
        piece, length = self._pieces[index], place - self._starts[index] + 1
        text = piece[0]
        end = bisect_left(range(len(text)), length, key=lambda cut: len(fold(text[:cut])))
        start = end - 1
        while end < len(text) and combining(text[end]):
            end += 1
        return piece.start() + start, piece.start() + end


def _passage(item: JsonObject, start: int, end: int) -> Passage:
    excerpt = item["excerpt"]
    before, after = excerpt[:start], excerpt[end:]
    if len(before) > CONTEXT_CHARS:
        before = f"…{before[-CONTEXT_CHARS:]}"
    if len(after) > CONTEXT_CHARS:
        after = f"{after[:CONTEXT_CHARS]}…"
    return Passage(item["source_id"], before, excerpt[start:end], after)


def _cited(node: Any) -> Iterator[tuple[tuple[str, list[str]], list[str], str]]:
    if isinstance(node, dict):
        if citation := _citation_of(node):
            yield _statement(node), *citation
        node = list(node.values())
    if isinstance(node, list):
        for member in node:
            yield from _cited(member)


def _citation_of(node: JsonObject) -> tuple[list[str], str] | None:
    """The URLs and quote of this very object, as opposed to one inside it."""
    place, urls, quote = next(citations(node, ""), ("elsewhere", [], ""))
    return None if place else (urls, quote)


def _statement(node: JsonObject) -> tuple[str, list[str]]:
    """What the object asserts, and its other plain fields."""
    said = {
        name: str(value)
        for name, value in node.items()
        if name not in ("quote", "source_url") and not isinstance(value, dict | list)
    }
    headline = said.pop("statement", None) or said.pop("name", "")
    return headline, [f"{spelled(name)}: {value}" for name, value in said.items()]
