"""The extractive worker: it picks sentences from the evidence and repeats them as claims.

T1 knows a few cue words for each section, T2 many more. A first draft takes each sentence at face
value; sources are compared with one another only once the critic has raised an issue.
"""

import re
from collections.abc import Iterable

from ...domain.dispatch.terms import Tier
from ...domain.jsontext import JsonObject
from . import reading
from .reading import Passage

Draft = tuple[JsonObject, float]
"""A result, and the confidence in it."""

_MAX_PASSAGES = 12
_TERM = re.compile(r"\w{4,}")
_FILLER = frozenset({"about", "does", "from", "have", "note", "that", "this", "what", "with"})
# For each section: the cues that both tiers know, and those that only T2 knows.
_CUES = {
    "WHO": ("founder|employs|owned|run by", "staff|team|board|investor|customer|member|led by"),
    "WHEN": ("founded|launched|established", "opened|began|since|renamed|acquired|incorporated"),
    "WHERE": ("based|headquarter|office", "located|regist|depot|workshop|site|region|serves"),
    "WHY": ("because|price|saves", "cost|fee|pays?|replac|instead of|demand|budget"),
    "HOW": ("deliver|operates|uses", "process|install|inspect|fleet|crew|platform|method"),
    "INTERRELATIONS": ("partner|competitor", "rival|supplier|subsidiary|shares|compet|acquir"),
    "VIABILITY": ("revenue|profit", "turnover|margin|contract|renew|debt|loss|cash"),
}


def section(message: JsonObject, tier: Tier) -> Draft:
    name = str(message.get("section") or "").strip().upper() or "GENERAL"
    available = reading.sentences(message)
    if name in _CUES:
        found = _cued(available, name, tier)
    else:
        found = _on_topic(available, message["task"], tier)
    result = {"section": name, "claims": _claims(found), "not_disclosed": _gaps(found, message)}
    return result, _confidence(found)


def note(message: JsonObject, tier: Tier) -> Draft:
    available = reading.material(message, reading.dependencies(message))
    found = _on_topic(available, message["task"], tier)
    markdown, claims = _write_up({"Findings": found}, message)
    result = {"markdown": markdown, "claims": claims, "not_disclosed": _gaps(found, message)}
    return result, _confidence(found)


def dossier(message: JsonObject, tier: Tier) -> Draft:
    parts: dict[str, list[Passage]] = {}
    for dependency in reading.dependencies(message):
        result = dependency["result"]["RESULT"]
        heading = str(result.get("section") or dependency["kind"]).replace("_", " ").capitalize()
        parts.setdefault(heading, []).extend(reading.quoted(result))
    if not any(parts.values()):
        parts = {"Evidence": reading.sentences(message)[:_MAX_PASSAGES]}
    found = [passage for part in parts.values() for passage in part]
    markdown, claims = _write_up(parts, message)
    covered = sum(bool(_cued(_firm(found), name, tier)) for name in _CUES)
    score = round(100 * covered / len(_CUES))
    markdown += (
        f"\n\n## Score\n{score} of 100. This measures coverage only: firm evidence touches "
        f"{covered} of the {len(_CUES)} dossier topics."
    )
    return {"markdown": markdown, "claims": claims, "viability_score": score}, _confidence(found)


def _cued(passages: list[Passage], name: str, tier: Tier) -> list[Passage]:
    cues = _CUES[name][0] if tier is Tier.T1 else "|".join(_CUES[name])
    pattern = re.compile(rf"\b(?:{cues})", re.IGNORECASE)
    return [passage for passage in passages if pattern.search(passage.text)][:_MAX_PASSAGES]


def _on_topic(passages: list[Passage], task: str, tier: Tier) -> list[Passage]:
    """The passages that share most words with the task: two at least for T1, one for T2."""
    terms = set(_TERM.findall(task.casefold())) - _FILLER
    shared = {p: len(terms.intersection(_TERM.findall(p.text.casefold()))) for p in passages}
    needed = 2 if tier is Tier.T1 else 1
    relevant = [passage for passage in passages if shared[passage] >= needed]
    return sorted(relevant, key=lambda passage: -shared[passage])[:_MAX_PASSAGES]


def _write_up(parts: dict[str, list[Passage]], message: JsonObject) -> tuple[str, list[JsonObject]]:
    used = [passage for part in parts.values() for passage in part]
    blocks = [_block(heading, (p.text for p in part)) for heading, part in parts.items()]
    disputed: list[Passage] = []
    if _was_criticised(message):
        available = reading.material(message, reading.dependencies(message))
        if conflicts := reading.conflicts(used, available):
            blocks.append(_block("Conflicts", (f"Sources disagree: {c}." for c in conflicts)))
        disputed = [passage for conflict in conflicts for passage in conflict.passages]
    return "\n\n".join(blocks), _claims([*used, *disputed], disputed)


def _was_criticised(message: JsonObject) -> bool:
    brief = message.get("retry_brief")
    return isinstance(brief, dict) and bool(brief.get("critical_issues"))


def _block(heading: str, lines: Iterable[str]) -> str:
    bullets = "\n".join(f"- {line}" for line in dict.fromkeys(lines))
    return f"## {heading}\n{bullets or 'Nothing was found.'}"


def _claims(passages: list[Passage], disputed: Iterable[Passage] = ()) -> list[JsonObject]:
    trusted = set(_firm(passages)).difference(disputed)
    return [
        {
            "statement": passage.text,
            "source_url": passage.url,
            "quote": passage.text,
            "confidence": "HIGH" if passage in trusted else "LOW",
            "source_type": "unclassified",
        }
        for passage in dict.fromkeys(passages)
    ]


def _gaps(found: list[Passage], message: JsonObject) -> list[str]:
    return [] if _firm(found) else [f"No firm answer was found to: {message['task']}"]


def _firm(passages: list[Passage]) -> list[Passage]:
    return [passage for passage in passages if not reading.hedge(passage.text)]


def _confidence(found: list[Passage]) -> float:
    """Low with no firm sentence, and otherwise rising with their number."""
    firm = len(_firm(found))
    if not firm:
        return 0.4 if found else 0.2
    return min(0.95, 0.7 + 0.05 * firm)
