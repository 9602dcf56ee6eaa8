"""The exact shape of each kind's result, and of the critic's verdict."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..jsontext import JsonObject
from ..validation import Text, Url
from .own_schema import branches
from .terms import Judgement

Fraction = Annotated[float, Field(ge=0, le=1, description="From 0 to 1.")]
Quote = Annotated[Text, Field(description="A passage copied word for word from the source.")]
Issue = Annotated[Text, Field(max_length=2000)]
Level = Annotated[
    Literal["HIGH", "MEDIUM", "LOW"],
    BeforeValidator(lambda level: level.upper() if isinstance(level, str) else level),
]

_NULL = {"type": "null"}
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class Contract(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)


class Claim(Contract):
    statement: Text
    source_url: Text
    quote: Quote
    confidence: Level
    source_type: Text


def _has_claims_or_gaps(result: Any) -> Any:
    if not result.claims and not result.not_disclosed:
        raise ValueError("needs at least one entry in claims or in not_disclosed")
    return result


class Section(Contract):
    section: Text
    claims: list[Claim]
    not_disclosed: list[Text]

    _says_something = model_validator(mode="after")(_has_claims_or_gaps)


class Note(Contract):
    markdown: Text
    claims: list[Claim]
    not_disclosed: list[Text]

    _says_something = model_validator(mode="after")(_has_claims_or_gaps)


class Dossier(Contract):
    markdown: Text
    claims: Annotated[list[Claim], Field(min_length=1, description="At least one.")]
    viability_score: Annotated[float, Field(ge=0, le=100, description="From 0 to 100.")]


class Candidate(Contract):
    name: Text
    url: Url
    thesis_fit: Text
    revenue_evidence: Text
    why_missed: Text
    funding_status: Literal["funded", "bootstrapped", "unknown"]
    sources: Annotated[list[Text], Field(min_length=1, description="At least one evidence URL.")]
    quote: Quote


class Shortlist(Contract):
    candidates: list[Candidate]


class Envelope[ResultT: Contract](Contract):
    RESULT: ResultT
    CONFIDENCE: Fraction


class OwnEnvelope(Contract):
    """A user's schema says the rest."""

    RESULT: JsonObject
    CONFIDENCE: Fraction


class Verdict(Contract):
    # The issues come first, so that a model has written them by the time it gives its verdict.
    CRITICAL_ISSUES: list[Issue]
    MINOR_ISSUES: list[Issue]
    RISK_SCORE: Fraction
    VERDICT: Judgement


RESULT_CONTRACTS: dict[str, type[Contract]] = {
    "note": Envelope[Note],
    "scout": Envelope[Shortlist],
    "dossier_section": Envelope[Section],
    "dossier_assemble": Envelope[Dossier],
}


def wire_schema(contract: type[Contract]) -> JsonObject:
    """The contract's JSON Schema, with only the keywords that every provider accepts."""
    schema = contract.model_json_schema()
    return _reduce(schema, schema.get("$defs", {}))


def own_wire_schema(result: JsonObject) -> JsonObject:
    """The same, for the envelope around a user's schema."""
    envelope = OwnEnvelope.model_json_schema()
    members = envelope["properties"] | {"RESULT": result}
    return _reduce({"type": "object", "properties": members, "required": [*members]}, {})


def _reduce(node: JsonObject, definitions: JsonObject, *, optional: bool = False) -> JsonObject:
    """Strict structured output has no optional property, so null stands for one left out."""
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    choices = [
        _reduce_plain(typed, definitions) for plain in branches(node) for typed in _by_type(plain)
    ]
    if optional and _NULL not in choices:
        choices.append(dict(_NULL))
    reduced = choices[0] if len(choices) == 1 else {"anyOf": choices}
    return reduced | ({"description": node["description"]} if "description" in node else {})


def _by_type(node: JsonObject) -> list[JsonObject]:
    """One schema for each type that `node` allows."""
    if "enum" in node or "const" in node:
        values: dict[str, list[object]] = {}
        for value in node["enum"] if "enum" in node else [node["const"]]:
            values.setdefault(_TYPE_NAMES[type(value)], []).append(value)
        return [_NULL if t == "null" else {"type": t, "enum": v} for t, v in values.items()]
    types = node["type"]
    return [node | {"type": each} for each in ([types] if isinstance(types, str) else types)]


def _reduce_plain(node: JsonObject, definitions: JsonObject) -> JsonObject:
    reduced: JsonObject = {key: node[key] for key in ("type", "enum") if key in node}
    if node["type"] == "array":
        reduced["items"] = _reduce(node["items"], definitions)
    if node["type"] == "object":
        members = {
            name: _reduce(part, definitions, optional=name not in node.get("required", ()))
            for name, part in node["properties"].items()
        }
        reduced |= {"properties": members, "required": [*members], "additionalProperties": False}
    return reduced
