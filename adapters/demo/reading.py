"""What the demo can see in English text: sentences, hedges, figures, and figures that clash."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ...domain.dispatch.evidence import MIN_QUOTE_CHARS, MIN_QUOTE_WORDS, fold
from ...domain.dispatch.replies import citations
from ...domain.jsontext import JsonObject

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?![\sa-z])|\n")
_WORD = re.compile(r"\w\S*")
_HEDGE = re.compile(
    r"(?-i:\bmay\b)|\b(?:might|perhaps|possibly|reportedly|allegedly|rumou?r\w*|unconfirmed"
    r"|unverified|unaudited|estimate[sd]?|(?:is|are) said to|(?:expects?|hopes?|plans?) to)\b",
    re.IGNORECASE,
)
_NUMBER = r"(?<![\d.,])\d+(?:[.,]\d+)*+"
_YEAR = re.compile(r"\b(?:19|2[01])\d\d\b")
_COUNT = re.compile(rf"({_NUMBER}) (people|staff|[a-z]{{3,}}s)\b")


@dataclass(frozen=True, slots=True)
class Passage:
    url: str
    text: str


@dataclass(frozen=True, slots=True)
class Conflict:
    """Two sources that count the same thing differently."""

    unit: str
    figures: tuple[str, str]
    passages: tuple[Passage, Passage]

    def __str__(self) -> str:
        sides = zip(self.figures, self.passages, strict=True)
        return " against ".join(f"{figure} {self.unit} ({side.url})" for figure, side in sides)


def sentences(payload: JsonObject) -> list[Passage]:
    """Each sentence of the evidence that is long enough to quote, once."""
    found = (
        Passage(item["url"], text.strip())
        for item in payload.get("evidence") or ()
        for text in _SENTENCE_BREAK.split(item["excerpt"])
        if len(fold(text)) >= MIN_QUOTE_CHARS and len(_WORD.findall(text)) >= MIN_QUOTE_WORDS
    )
    return list(dict.fromkeys(found))


def quoted(result: object) -> list[Passage]:
    """Each passage that a result quotes, once."""
    return list(dict.fromkeys(Passage(urls[0], quote) for _, urls, quote in citations(result)))


def dependencies(message: JsonObject) -> list[JsonObject]:
    entries: list[JsonObject] = message.get("dependency_results") or []
    return entries


def material(payload: JsonObject, upstream: list[JsonObject]) -> list[Passage]:
    """All that a job may draw on: its own evidence, and what its dependencies quote."""
    return list(dict.fromkeys([*sentences(payload), *quoted(upstream)]))


def hedge(text: str) -> str | None:
    """The first word that marks the text as uncertain."""
    match = _HEDGE.search(text)
    return match[0] if match else None


def figures(text: str) -> set[str]:
    return {number.replace(",", "") for number in re.findall(_NUMBER, text)}


def conflicts(used: Iterable[Passage], available: Iterable[Passage]) -> list[Conflict]:
    """For each thing that a used passage counts, the first source that counts it otherwise."""
    ours: dict[tuple[str, ...], tuple[str, Passage]] = {}
    for passage in used:
        for measure, figure in _counts(passage):
            ours.setdefault(measure, (figure, passage))
    found: dict[tuple[str, ...], Conflict] = {}
    for other in available:
        for measure, rival in _counts(other):
            figure, passage = ours.get(measure, (rival, other))
            if passage.url != other.url and figures(figure) != figures(rival):
                found.setdefault(measure, Conflict(measure[0], (figure, rival), (passage, other)))
    return list(found.values())


def _counts(passage: Passage) -> list[tuple[tuple[str, ...], str]]:
    # Counts for different years do not clash, so the years are part of what is measured.
    years = sorted(set(_YEAR.findall(passage.text)))
    counted = _COUNT.findall(passage.text)
    return [((unit, *years), figure) for figure, unit in counted if figure not in years]
