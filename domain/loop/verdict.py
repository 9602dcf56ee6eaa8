"""What a verifier must answer, and when its answer is a pass.

1. The reply ends with one JSON object of the contract's shape.
2. Any objection in it makes it a fail, whatever else it says or leaves out. Asking again until
   an objection goes away would be a way to shop for a pass.
3. Otherwise it is a pass only if it answers every question, with evidence.

Anything else is invalid: no pass and no fail.
"""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from .. import jsontext, validation
from ..jsontext import JsonObject
from ..wording import some_of
from .brief import Item, Kind

MAX_VALUES = 100_000
# In reversed JSON: a string, whose escaped quotes are now followed by backslashes, or a brace.
# A string that never ends is a token too, or each quote mark in it would start the search again.
_REVERSED_TOKEN = re.compile(r'"(?:[^"]|"(?=\\))*+"?|[{}]')

_lower = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
_upper = BeforeValidator(lambda word: word.strip().upper() if isinstance(word, str) else word)


class InvalidVerdict(ValueError):
    """The message says what to put right, and is shown to the verifier when it is asked again."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class CriterionAnswer(_Part):
    id: Annotated[str, _upper]
    status: Annotated[Literal["pass", "fail", "unknown"], _lower]
    evidence: str = ""


class BoundaryAnswer(_Part):
    id: Annotated[str, _upper]
    violated: Annotated[Literal["YES", "NO"], _upper]
    evidence: str = ""


class Verdict(_Part):
    verdict: Annotated[Literal["pass", "fail"], _lower]
    """The verifier's own word. Decide by `passes`."""
    summary: str = ""
    criteria: tuple[CriterionAnswer, ...] = ()
    boundaries: tuple[BoundaryAnswer, ...] = ()

    @property
    def unmet(self) -> list[CriterionAnswer]:
        return [answer for answer in self.criteria if answer.status != "pass"]

    @property
    def violations(self) -> list[BoundaryAnswer]:
        return [answer for answer in self.boundaries if answer.violated == "YES"]

    @property
    def objects(self) -> bool:
        return self.verdict == "fail" or bool(self.unmet or self.violations)

    def unanswered(self, questions: Sequence[Item]) -> list[str]:
        criteria = {answer.id for answer in self.criteria if answer.evidence.strip()}
        boundaries = {answer.id for answer in self.boundaries if answer.evidence.strip()}
        return [
            item.id
            for item in questions
            if item.id not in (criteria if item.kind is Kind.CRITERION else boundaries)
        ]

    def passes(self, questions: Sequence[Item]) -> bool:
        return not self.objects and not self.unanswered(questions)

    def criteria_status(self, questions: Sequence[Item]) -> dict[str, str]:
        """For progress.json. Silence is `unknown`, and of two answers the worse counts."""
        said = {answer.id: answer.status for answer in (*self.criteria, *self.unmet)}
        asked = (item.id for item in questions if item.kind is Kind.CRITERION)
        return {name: said.get(name, "unknown") for name in asked}


def read_verdict(reply: str, questions: Sequence[Item]) -> Verdict:
    """A pass or a fail. Anything else raises `InvalidVerdict`."""
    try:
        document = jsontext.parse(_final_object(reply))
        if jsontext.has_more_values(document, MAX_VALUES):
            raise InvalidVerdict(f"the verdict has over {MAX_VALUES:,} values")
        jsontext.canonical(document)
        verdict = Verdict.model_validate(document)
    except jsontext.JsonError as error:
        raise InvalidVerdict(f"the reply's last JSON object is not valid: {error}") from None
    except ValidationError as error:
        raise InvalidVerdict(_some(validation.problems(error))) from None
    if not verdict.objects and (missing := verdict.unanswered(questions)):
        raise InvalidVerdict(f"these have no answer with evidence in their list: {_some(missing)}")
    return verdict


def verdict_schema() -> JsonObject:
    """In the strict subset of JSON Schema that providers take: closed, with every key required."""
    text = {"type": "string"}

    def closed(**properties: object) -> JsonObject:
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    def one_of(*words: str) -> JsonObject:
        return text | {"enum": list(words)}

    criterion = closed(id=text, evidence=text, status=one_of("pass", "fail", "unknown"))
    boundary = closed(id=text, evidence=text, violated=one_of("YES", "NO"))
    return closed(
        criteria={"type": "array", "items": criterion},
        boundaries={"type": "array", "items": boundary},
        summary=text,
        verdict=one_of("pass", "fail"),
    )


def _final_object(reply: str) -> str:
    """Read from the end, so that a verdict that is only quoted on the way counts for nothing."""
    text = reply.rstrip().rstrip("`~").rstrip()
    depth = 0
    for token in _REVERSED_TOKEN.finditer(text[::-1]) if text.endswith("}") else ():
        depth += {"}": 1, "{": -1}.get(token[0], 0)
        if depth == 0:
            return text[-token.end() :]
    raise InvalidVerdict("the reply does not end with a JSON object")


def _some(problems: list[str]) -> str:
    return some_of(problems, len(problems), "; ")
