"""The extractive scout: it takes runs of capitalised words for the names of organisations.

T1 sees only a name that opens a sentence. T2 also reads lists and numbered ranges.
"""

import re
from collections.abc import Iterator

from ...domain.dispatch.evidence import fold
from ...domain.dispatch.terms import Tier
from ...domain.jsontext import JsonObject
from . import reading
from .reading import Passage
from .worker import Draft

_MAX_CANDIDATES = 50
_CAPITALISED = r"[A-ZÀ-ÖØ-Þ][\w'-]{0,40}+"
_NAME = rf"\b(?!(?:The|An?|In|At) ){_CAPITALISED}(?: (?:& )?{_CAPITALISED}){{1,5}}"
_MENTION = re.compile(
    rf"(?P<place>\b(?i:in|at|near|from) )?(?P<name>{_NAME})"
    r"(?: (?P<first>\d{1,3})\b(?: to (?P=name) (?P<last>\d{1,3})\b)?)?"
)
_REVENUE = re.compile(r"\b(?:revenue|turnover|sales) (?:of|was|were) \S*\d")
_FUNDING = {
    "bootstrapped": re.compile(r"\b(?:bootstrapped|self-funded)\b"),
    "funded": re.compile(r"\b(?:raised \S*\d|venture-backed)"),
}


def shortlist(message: JsonObject, tier: Tier) -> Draft:
    seen = {fold(str(name)).casefold() for name in message.get("exclusion_list") or ()}
    candidates: list[JsonObject] = []
    for passage in reading.sentences(message):
        for name in _names(passage.text, tier):
            if (key := fold(name).casefold()) not in seen and len(candidates) < _MAX_CANDIDATES:
                seen.add(key)
                candidates.append(_candidate(name, passage))
    firm = sum(not reading.hedge(candidate["quote"]) for candidate in candidates)
    return {"candidates": candidates}, 0.2 + 0.65 * firm / max(len(candidates), 1)


def _names(text: str, tier: Tier) -> Iterator[str]:
    for mention in _MENTION.finditer(text):
        if mention["place"] or (tier is Tier.T1 and mention.start()):
            continue
        if mention["first"]:
            numbers = range(int(mention["first"]), int(mention["last"] or mention["first"]) + 1)
            yield from (f"{mention['name']} {number}" for number in numbers)
        else:
            yield mention["name"]


def _candidate(name: str, passage: Passage) -> JsonObject:
    # What a sentence says about money is credited only to the name that opens it.
    about = passage.text if passage.text.startswith(name) else ""
    funding = (status for status, cue in _FUNDING.items() if cue.search(about))
    return {
        "name": name,
        "url": passage.url,
        "thesis_fit": about or "Named in the evidence, with no description.",
        "revenue_evidence": about if _REVENUE.search(about) else "NOT DISCLOSED",
        "why_missed": "Not assessed.",
        "funding_status": next(funding, "unknown"),
        "sources": [passage.url],
        "quote": passage.text,
    }
