"""Turn a model's text into a checked result or verdict, or into a named rejection."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from pydantic import ValidationError

from .. import jsontext, secrets, validation
from ..jsontext import JsonObject
from .calls import MAX_REPLY_BYTES, Rejected, Reply
from .contracts import RESULT_CONTRACTS, Contract, OwnEnvelope, Verdict
from .evidence import Sources, fold
from .messages import Dependency
from .terms import Defect

if TYPE_CHECKING:
    from .own_contract import OwnContract

MAX_REPLY_VALUES = 30_000

_PROBLEMS_SHOWN = 5
_CONTAINERS = (dict, list)
_FENCE_OPENING = re.compile(r"```[A-Za-z0-9]*\s*")
_ESCAPE = re.compile(r"\\(?:u00([0-7][0-9A-Fa-f])|[bfnrt])")

Citation = tuple[str, list[str], str]
Passage = tuple[str, str]
"""A URL, and text that is found there."""


class Result(Struct, frozen=True):
    body: bytes
    """The whole envelope as canonical JSON."""
    confidence: float


class Review(Struct, frozen=True):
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
    text: str,
    kind: str,
    payload: JsonObject,
    dependencies: Sequence[Dependency],
    scout_quota: int,
    own: OwnContract | None = None,
) -> Result:
    """`own` is the contract of a kind that is not built in."""
    envelope, body, _ = _read(text, OwnEnvelope if own else RESULT_CONTRACTS[kind])
    result = envelope["RESULT"]
    if own:
        if problems := own.problems(result) or list(_malformed_citations(result)):
            raise _broken(problems)
        body = jsontext.canonical(envelope)
    elif kind == "scout":
        _check_names(result["candidates"], payload, scout_quota)
    check_quotes(list(citations(result)), payload, dependencies)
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


def citations(node: Any, place: str = "RESULT") -> Iterator[Citation]:
    """The place, cited URLs and quote of every object in a result that quotes a source."""
    for at, quoting in _objects_with_quote(node, place):
        urls = [quoting["source_url"]] if "source_url" in quoting else quoting.get("sources")
        if urls and type(urls) is list and {*map(type, (quoting["quote"], *urls))} == {str}:
            yield at, urls, quoting["quote"]


def _objects_with_quote(node: Any, place: str) -> list[tuple[str, JsonObject]]:
    found = []
    if type(node) is dict:
        if node.get("quote") is not None:
            found.append((place, node))
        for key, member in node.items():
            if member and type(member) in _CONTAINERS:
                found += _objects_with_quote(member, f"{place}.{key[:60]}")
    elif type(node) is list:
        for index, item in enumerate(node):
            if item and type(item) in _CONTAINERS:
                found += _objects_with_quote(item, f"{place}[{index}]")
    return found


def _malformed_citations(result: JsonObject) -> Iterator[str]:
    """However loose a user's schema is, no quote slips past the evidence check by its type."""
    for place, quoting in _objects_with_quote(result, "RESULT"):
        if "source_url" in quoting and {type(quoting["source_url"]), type(quoting["quote"])} != {
            str
        }:
            yield f"{place} has a quote, so its quote and source_url should both be text"


def check_quotes(
    cited: list[Citation], payload: JsonObject, dependencies: Sequence[Dependency]
) -> None:
    passages = _excerpts(payload)
    if dependencies:
        passages += _quoted_by(dependencies)
    try:
        _find_all(cited, passages)
    except Rejected:
        if not dependencies:
            raise
        # One payload at a time, keeping only what is cited.
        wanted = {url for _, urls, _ in cited for url in urls}
        upstream = (each for up in dependencies for each in _excerpts(up.load_payload()))
        _find_all(cited, [*passages, *{each: None for each in upstream if each[0] in wanted}])


def _find_all(cited: list[Citation], passages: list[Passage]) -> None:
    sources = Sources(passages)
    for place, urls, quote in cited:
        sources.check(urls, quote, place)


def _excerpts(payload: JsonObject) -> list[Passage]:
    return [(item["url"], item["excerpt"]) for item in payload.get("evidence") or ()]


def _quoted_by(dependencies: Sequence[Dependency]) -> Iterator[Passage]:
    """These were checked when the dependency committed, and may come from further upstream."""
    for dependency in dependencies:
        for _, urls, quote in citations(dependency.result["RESULT"]):
            if len(urls) == 1:
                yield urls[0], quote


def _read[ContractT: Contract](
    text: str, contract: type[ContractT]
) -> tuple[JsonObject, bytes, ContractT]:
    unwrapped = _unwrap(text)
    if not unwrapped:
        raise Rejected(Defect.EMPTY_REPLY, "the reply is empty")
    try:
        document = jsontext.parse(unwrapped)
        body = jsontext.canonical(document)
    except jsontext.JsonError as error:
        raise Rejected(Defect.INVALID_JSON, f"the reply is not one JSON object: {error}") from None
    # A value takes two bytes at least, so an ordinary reply is too short to need counting.
    if len(body) > 2 * MAX_REPLY_VALUES and jsontext.has_more_values(document, MAX_REPLY_VALUES):
        raise Rejected(
            Defect.REPLY_TOO_LARGE, f"the reply has over {MAX_REPLY_VALUES:,} values; give fewer"
        )
    try:
        return document, body, contract.__pydantic_validator__.validate_python(document)
    except ValidationError as error:
        raise _broken(validation.problems(error)) from None


def _broken(found: list[str]) -> Rejected:
    more = f"; and {len(found) - _PROBLEMS_SHOWN} more" if len(found) > _PROBLEMS_SHOWN else ""
    return Rejected(Defect.CONTRACT_BROKEN, "; ".join(found[:_PROBLEMS_SHOWN]) + more)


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
