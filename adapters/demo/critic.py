"""The rule-based critic. It knows four rules and understands nothing else.

Critical: a figure that the cited source does not give; a hedged sentence stated as fact; a count
that another source contradicts, with no word of the conflict. Minor: a single source.
"""

import re
from collections.abc import Iterator
from textwrap import shorten

from ...domain.dispatch.contracts import Verdict
from ...domain.dispatch.evidence import fold
from ...domain.dispatch.terms import Judgement
from ...domain.jsontext import JsonObject
from . import reading
from .reading import Passage

_MAX_ISSUES = 10
_MAX_ISSUE_CHARS = 500
_ADMITS_CONFLICT = re.compile(r"\b(?:disagree|conflict|differ|contradict)", re.IGNORECASE)


def review(case: JsonObject) -> Verdict:
    work = case["work_product"]
    available = reading.material(case["payload"], reading.dependencies(case))
    found = [*_overstatements(work, available), *_hidden_conflicts(work, available)]
    critical = [shorten(issue, _MAX_ISSUE_CHARS) for issue in found[:_MAX_ISSUES]]
    minor = []
    if len({passage.url for passage in reading.quoted(work)}) < 2:
        minor.append("Nothing is corroborated: the work cites fewer than two sources.")
    judgement: Judgement = "FAIL" if critical else "CONDITIONAL_PASS" if minor else "PASS"
    risk = 0.6 + 0.1 * len(critical) if critical else 0.1 + 0.25 * len(minor)
    return Verdict(
        CRITICAL_ISSUES=critical,
        MINOR_ISSUES=minor,
        RISK_SCORE=round(min(risk, 0.95), 2),
        VERDICT=judgement,
    )


def _overstatements(work: JsonObject, available: list[Passage]) -> Iterator[str]:
    sources: dict[str, list[str]] = {}
    for passage in available:
        sources.setdefault(passage.url, []).append(fold(passage.text))
    given = {url: reading.figures(" ".join(texts)) for url, texts in sources.items()}
    for index, claim in enumerate(work.get("claims", ())):
        url, quote, statement = claim["source_url"], fold(claim["quote"]), claim["statement"]
        supported = given.get(url, set())
        if invented := reading.figures(fold(statement)) - supported - reading.figures(quote):
            yield f"claims[{index}] gives {', '.join(sorted(invented))}, which {url} does not."
        if not reading.hedge(statement):
            sentence = next((text for text in sources.get(url, ()) if quote in text), quote)
            if hedge := reading.hedge(sentence):
                yield f"claims[{index}] states as fact what its source hedges with '{hedge}'."


def _hidden_conflicts(work: JsonObject, available: list[Passage]) -> Iterator[str]:
    # A shortlist describes many subjects, whose counts are bound to differ.
    if "claims" not in work:
        return
    lines = [
        *work.get("markdown", "").splitlines(),
        *work.get("not_disclosed", ()),
        *(claim["statement"] for claim in work["claims"]),
    ]
    admitted = reading.figures(" ".join(filter(_ADMITS_CONFLICT.search, lines)))
    for conflict in reading.conflicts(reading.quoted(work), available):
        if not reading.figures(" ".join(conflict.figures)) <= admitted:
            yield f"The sources disagree, and the work does not say so: {conflict}."
