"""The exact shape of each kind's result, and of the critic's verdict."""

from typing import Annotated, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..jsontext import JsonObject
from ..validation import Text, Url

Fraction = Annotated[float, Field(ge=0, le=1, description="From 0 to 1.")]
Quote = Annotated[Text, Field(description="A passage copied word for word from the source.")]
Issue = Annotated[Text, Field(max_length=2000)]
Level = Annotated[
    Literal["HIGH", "MEDIUM", "LOW"],
    BeforeValidator(lambda level: level.upper() if isinstance(level, str) else level),
]
Judgement = Literal["PASS", "CONDITIONAL_PASS", "FAIL"]


class Contract(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)


class Claim(Contract):
    statement: Text
    source_url: Text
    quote: Quote
    confidence: Level
    source_type: Text


class Section(Contract):
    section: Text
    claims: list[Claim]
    not_disclosed: list[Text]

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.claims and not self.not_disclosed:
            raise ValueError("needs at least one entry in claims or in not_disclosed")
        return self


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


ResultT = TypeVar("ResultT", bound=Contract)


class Envelope(Contract, Generic[ResultT]):
    RESULT: ResultT
    CONFIDENCE: Fraction


class Verdict(Contract):
    # The issues come first, so that a model has written them by the time it gives its verdict.
    CRITICAL_ISSUES: list[Issue]
    MINOR_ISSUES: list[Issue]
    RISK_SCORE: Fraction
    VERDICT: Judgement


RESULT_CONTRACTS: dict[str, type[Contract]] = {
    "scout": Envelope[Shortlist],
    "dossier_section": Envelope[Section],
    "dossier_assemble": Envelope[Dossier],
}


def wire_schema(contract: type[Contract]) -> JsonObject:
    """The contract's JSON Schema, with only the keywords that every provider accepts."""
    schema = contract.model_json_schema()
    return _reduce(schema, schema.get("$defs", {}))


def _reduce(node: JsonObject, definitions: JsonObject) -> JsonObject:
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    reduced = {key: node[key] for key in ("type", "enum", "description") if key in node}
    if "items" in node:
        reduced["items"] = _reduce(node["items"], definitions)
    if "properties" in node:
        members = {name: _reduce(part, definitions) for name, part in node["properties"].items()}
        reduced |= {"properties": members, "required": [*members], "additionalProperties": False}
    return reduced
