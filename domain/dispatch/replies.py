"""Turn a model's text into a checked result or verdict, or into a named rejection."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from .. import jsontext, secrets, validation
from ..jsontext import JsonObject
from .calls import MAX_REPLY_BYTES, Rejected, Reply
from .contracts import RESULT_CONTRACTS, Contract, Verdict
from .evidence import Sources, fold
from .messages import Dependency
from .terms import Defect

_PROBLEMS_SHOWN = 5
_FENCE_OPENING = re.compile(r"```[A-Za-z0-9]*\s*")
_ESCAPE = re.compile(r"\\(?:u00([0-7][0-9A-Fa-f])|[bfnrt])")

ContractT = TypeVar("ContractT", bound=Contract)


@dataclass(frozen=True, slots=True)
class Result:
    body: bytes
    """The whole envelope as canonical JSON."""
    confidence: float


@dataclass(frozen=True, slots=True)
class Review:
    body: bytes
    verdict: Verdict


def screen(reply: Reply) -> tuple[bytes, Rejected | None]:
    """The bytes of a reply that are safe to keep, and what makes it unusable before it is read."""
    masked = secrets.mask(reply.text)
    if "\\" in masked and secrets.holds_secret(unescaped := _ESCAPE.sub(_unescape, masked)):
        masked = secrets.mask(unescaped)
    kept = masked.encode(errors="surrogatepass")
    rejection = None
    if reply.defect:
        rejection = Rejected(reply.defect, reply.detail or f"the reply was {reply.defect}")
    elif len(kept) > MAX_REPLY_BYTES:
        rejection = Rejected(Defect.REPLY_TOO_LARGE, f"the reply is over {MAX_REPLY_BYTES:,} bytes")
    elif masked != reply.text:
        rejection = Rejected(Defect.SECRET_IN_REPLY, "the reply holds a credential; leave it out")
    return kept[:MAX_REPLY_BYTES], rejection


def read_result(
    text: str, kind: str, payload: JsonObject, dependencies: Sequence[Dependency], scout_quota: int
) -> Result:
    envelope, body, _ = _read(text, RESULT_CONTRACTS[kind])
    if kind == "scout":
        _check_names(envelope["RESULT"]["candidates"], payload, scout_quota)
    sources = Sources(_quotable(payload, dependencies))
    for place, urls, quote in citations(envelope["RESULT"]):
        sources.check(urls, quote, place)
    return Result(body, envelope["CONFIDENCE"])


def read_verdict(text: str) -> Review:
    _, body, verdict = _read(text, Verdict)
    if verdict.VERDICT == "PASS" and verdict.CRITICAL_ISSUES:
        problem = "PASS cannot come with a critical issue"
    elif verdict.VERDICT == "FAIL" and not verdict.CRITICAL_ISSUES:
        problem = "FAIL needs at least one critical issue"
    elif verdict.VERDICT == "CONDITIONAL_PASS" and not (
        verdict.CRITICAL_ISSUES or verdict.MINOR_ISSUES
    ):
        problem = "CONDITIONAL_PASS needs at least one issue"
    else:
        return Review(body, verdict)
    raise Rejected(Defect.INCONSISTENT_VERDICT, problem)


def citations(node: Any, place: str = "RESULT") -> Iterator[tuple[str, list[str], str]]:
    """The place, cited URLs and quote of every object in a result that quotes a source."""
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from citations(item, f"{place}[{index}]")
    elif isinstance(node, dict):
        if "quote" in node and "source_url" in node:
            yield place, [node["source_url"]], node["quote"]
        elif "quote" in node and "sources" in node:
            yield place, node["sources"], node["quote"]
        for key, member in node.items():
            if not isinstance(member, str):
                yield from citations(member, f"{place}.{key}")


def _quotable(payload: JsonObject, dependencies: Sequence[Dependency]) -> Iterator[tuple[str, str]]:
    for pack in (payload, *(dependency.payload for dependency in dependencies)):
        for item in pack.get("evidence") or ():
            yield item["url"], item["excerpt"]
    # These were checked when the dependency committed, and may come from further upstream.
    for dependency in dependencies:
        for _, urls, quote in citations(dependency.result["RESULT"]):
            if len(urls) == 1:
                yield urls[0], quote


def _read(text: str, contract: type[ContractT]) -> tuple[JsonObject, bytes, ContractT]:
    unwrapped = _unwrap(text)
    if not unwrapped:
        raise Rejected(Defect.EMPTY_REPLY, "the reply is empty")
    try:
        document = jsontext.parse(unwrapped)
        body = jsontext.canonical(document)
    except jsontext.JsonError as error:
        raise Rejected(Defect.INVALID_JSON, f"the reply is not one JSON object: {error}") from None
    try:
        return document, body, contract.model_validate(document)
    except ValidationError as error:
        found = validation.problems(error)
        more = f"; and {len(found) - _PROBLEMS_SHOWN} more" if len(found) > _PROBLEMS_SHOWN else ""
        raise Rejected(Defect.CONTRACT_BROKEN, "; ".join(found[:_PROBLEMS_SHOWN]) + more) from None


def _unwrap(text: str) -> str:
    """Remove one leading think block and one enclosing code fence."""
    text = text.strip()
    if text.startswith("<think>") and "</think>" in text:
        text = text.partition("</think>")[2].lstrip()
    if (opening := _FENCE_OPENING.match(text)) and text.endswith("```"):
        text = text[opening.end() : -3]
    return text


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "


def _check_names(candidates: list[JsonObject], payload: JsonObject, quota: int) -> None:
    if len(candidates) < quota:
        raise Rejected(
            Defect.UNDER_QUOTA,
            f"scout returned {len(candidates)} candidates; minimum is {quota}",
        )
    excluded = {fold(str(name)).casefold() for name in payload.get("exclusion_list") or ()}
    seen = set()
    for index, candidate in enumerate(candidates):
        name = fold(candidate["name"]).casefold()
        if name in excluded:
            raise Rejected(
                Defect.EXCLUDED_NAME, f"candidate[{index}] is on the exclusion list: {name[:120]}"
            )
        if name in seen:
            raise Rejected(Defect.REPEATED_NAME, f"candidate[{index}] repeats a name: {name[:120]}")
        seen.add(name)
