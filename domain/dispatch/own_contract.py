"""Check a result against a user's JSON Schema, in time that no schema or reply can stretch.

Only a user's kind imports this module, and with it jsonschema.
"""

from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Any

import pydantic_core
from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.exceptions import best_match

from .. import jsontext
from ..jsontext import JsonObject
from .own_schema import SchemaError, branches, written_out

MAX_STEPS = 200_000
MAX_RESULT_DEPTH = 32
MAX_SCHEMA_VALUES = 5_000
MAX_PATTERNS = 50
_PROBLEMS_SOUGHT = 5
_SHOWN_CHARS = 200

_steps_left: ContextVar[int] = ContextVar("steps_left")

Errors = Iterator[ValidationError]


class OwnContract:
    def __init__(self, schema: Any) -> None:
        """Raises a `SchemaError` for a schema that cannot be used."""
        if not isinstance(schema, dict):
            raise SchemaError("", "should be a JSON object")
        if _is_deeper(schema, 64):
            raise SchemaError("", "is nested too deeply")
        if jsontext.has_more_values(schema, MAX_SCHEMA_VALUES):
            raise SchemaError("", f"has more than {MAX_SCHEMA_VALUES:,} values")
        if len(set(_patterns_in(schema))) > MAX_PATTERNS:
            raise SchemaError("", f"has more than {MAX_PATTERNS} different patterns")
        if error := best_match(islice(_META.iter_errors(schema), _PROBLEMS_SOUGHT)):
            raise SchemaError(jsontext.path(error.absolute_path), _in_words(error))
        self.schema = written_out(schema)
        # Other formats are checked only when extra packages are there, and audits must agree.
        self._validator = _Validator(self.schema, format_checker=FormatChecker(["date"]))

    def problems(self, result: JsonObject) -> list[str]:
        """Also removes the nulls by which structured output leaves out an optional property."""
        if _is_deeper(result, MAX_RESULT_DEPTH):
            return [f"RESULT is nested more than {MAX_RESULT_DEPTH} levels deep"]
        _steps_left.set(MAX_STEPS)
        try:
            _drop_omitted(result, [self.schema])
            errors = list(islice(self._validator.iter_errors(result), _PROBLEMS_SOUGHT))
        except _TooMuchWork:
            return ["RESULT has too many values to check; make it shorter"]
        closest = (best_match([error]) for error in errors)
        return [f"{jsontext.path(['RESULT', *e.absolute_path])} {_in_words(e)}" for e in closest]


class _TooMuchWork(Exception):
    pass


def _spend(steps: int) -> None:
    _steps_left.set(_steps_left.get() - steps)
    if _steps_left.get() < 0:
        raise _TooMuchWork


def _in_words(error: ValidationError) -> str:
    if error.validator_value == "regex":
        return "should be a regular expression with no look-around or back-reference"
    message, half = error.message, _SHOWN_CHARS // 2
    if len(message) > _SHOWN_CHARS:
        message = f"{message[:half]} ... {message[-half:]}"
    return f"is not valid: {message}"


def _is_deeper(document: JsonObject, levels: int) -> bool:
    level: list[Any] = [document]
    for _ in range(levels):
        members = (node.values() if isinstance(node, dict) else node for node in level)
        level = [v for values in members for v in values if isinstance(v, dict | list)]
    return bool(level)


def _patterns_in(node: object) -> Iterator[str]:
    """One that is short to write, like `\\w{150}`, can take megabytes to compile."""
    if isinstance(node, dict):
        if isinstance(pattern := node.get("pattern"), str):
            yield pattern
        if isinstance(by_pattern := node.get("patternProperties"), dict):
            yield from by_pattern
        node = list(node.values())
    for member in node if isinstance(node, list) else ():
        yield from _patterns_in(member)


def _drop_omitted(value: object, schemas: list[JsonObject]) -> None:
    if not (schemas and isinstance(value, dict | list)):
        return
    plain = [branch for schema in schemas for branch in branches(schema)]
    _spend(len(plain))
    if isinstance(value, list):
        items = [schema["items"] for schema in plain if "items" in schema]
        for item in value:
            _drop_omitted(item, items)
        return
    _spend(len(plain) * len(value) // 10)
    for name, member in list(value.items()):
        owners = [schema for schema in plain if name in schema.get("properties", ())]
        if member is None and owners and not any(name in o.get("required", ()) for o in owners):
            del value[name]
        _drop_omitted(member, [owner["properties"][name] for owner in owners])


@lru_cache(maxsize=512)
def _matcher(pattern: str) -> Callable[[str], bool]:
    """Rust's engine takes linear time. Python's can take years on a short text."""
    schema = pydantic_core.core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
    return pydantic_core.SchemaValidator(schema).isinstance_python


def _pattern(_: object, pattern: str, value: object, __: object) -> Errors:
    if isinstance(value, str):
        _spend(len(value) // 100)
        if not _matcher(pattern)(value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")


def _unique_items(_: object, wanted: bool, value: object, __: object) -> Errors:
    """The stock rule compares every object with every other."""
    if wanted and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError("it holds the same item twice")


def _hashable(value: Any) -> Hashable:
    _spend(1)
    if isinstance(value, dict):
        return frozenset((name, _hashable(member)) for name, member in value.items())
    if isinstance(value, list):
        return "array", *map(_hashable, value)
    return isinstance(value, bool), value


def _multiple_of(_: object, step: float, value: object, __: object) -> Errors:
    """In decimal, where 19.99 is a multiple of 0.01."""
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _metered(rule: Callable[..., Any]) -> Callable[..., Any]:
    def charged(validator: object, setting: object, value: object, schema: object) -> Any:
        _spend(1 + (len(setting) // 10 if isinstance(setting, list | dict) else 0))
        return rule(validator, setting, value, schema)

    return charged


def _is_usable_pattern(pattern: object) -> bool:
    try:
        return not isinstance(pattern, str) or bool(_matcher(pattern))
    except pydantic_core.SchemaError:
        return False


_PATTERNS = FormatChecker([])
_PATTERNS.checks("regex")(_is_usable_pattern)
_META = Draft202012Validator(Draft202012Validator.META_SCHEMA, format_checker=_PATTERNS)
_RULES = {
    **Draft202012Validator.VALIDATORS,
    "pattern": _pattern,
    "uniqueItems": _unique_items,
    "multipleOf": _multiple_of,
}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {keyword: _metered(rule) for keyword, rule in _RULES.items()}
)
