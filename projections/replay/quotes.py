"""Each claim of a result, with its quote found in the excerpt that it came from."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ...domain.dispatch.evidence import fold
from ...domain.dispatch.replies import citations
from ...domain.jsontext import JsonObject

CONTEXT_CHARS = 240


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
        for index in unplaced.get(item["url"], ()):
            if index not in placed and (passage := _passage(item, cited[index][2])):
                placed[index] = item["url"], passage
        if len(placed) == len(cited):
            break
    return [
        Claim(statement, quote, *placed.get(index, (", ".join(urls), None)))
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


def locate(quote: str, excerpt: str) -> tuple[int, int] | None:
    """Where a quote lies in an excerpt, overlooking what the evidence check overlooks."""
    wanted, text = fold(quote), fold(excerpt)
    # "5 million" is a poor match inside "2.5 million", if it also stands alone.
    alone = re.search(rf"{re.escape(wanted)}(?<![\w.,].{{{len(wanted)}}})(?!\w)", text)
    start = alone.start() if alone else text.find(wanted)
    if start < 0 or not wanted:
        return None
    end = start + len(wanted)
    if text == excerpt:
        return start, end

    def cut_that_folds_to(length: int) -> int:
        return bisect_left(range(len(excerpt)), length, key=lambda cut: len(fold(excerpt[:cut])))

    return cut_that_folds_to(start + 1) - 1, cut_that_folds_to(end)


def _passage(item: JsonObject, quote: str) -> Passage | None:
    excerpt = item["excerpt"]
    if (span := locate(quote, excerpt)) is None:
        return None
    start, end = span
    before, after = excerpt[:start], excerpt[end:]
    if len(before) > CONTEXT_CHARS:
        before = f"…{before[-CONTEXT_CHARS:]}"
    if len(after) > CONTEXT_CHARS:
        after = f"{after[:CONTEXT_CHARS]}…"
    return Passage(item["source_id"], before, excerpt[start:end], after)


def _cited(node: Any) -> Iterator[tuple[str, list[str], str]]:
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


def _statement(node: JsonObject) -> str:
    if "statement" in node:
        return str(node["statement"])
    said = {
        name: value
        for name, value in node.items()
        if name not in ("quote", "source_url", "sources") and not isinstance(value, dict | list)
    }
    title = [str(said.pop("name"))] if "name" in said else []
    return "\n".join(title + [f"{name}: {value}" for name, value in said.items()])
