"""Read a user's JSON Schema into one that is finite, local, and fit for structured output.

References are written out in place, so nothing is ever resolved later. A keyword that is not
listed here is refused: a mistyped one would otherwise check nothing, without a word.
"""

from difflib import get_close_matches
from typing import Any
from urllib.parse import unquote

from ..jsontext import JsonObject

MAX_PARTS = 500
MAX_DEPTH = 16
MAX_CHOICES = 1_000

_REMARKS = frozenset(
    {"$schema", "$id", "$comment", "$defs", "definitions", "title", "default", "examples"}
    | {"deprecated", "readOnly", "writeOnly"}
)
_ALTERNATIVES = ("anyOf", "oneOf")
_KEYWORDS = frozenset(
    {"type", "enum", "const", "description", "format", "pattern", "minLength", "maxLength"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
    | {"items", "minItems", "maxItems", "uniqueItems"}
    | {"properties", "required", "additionalProperties", *_ALTERNATIVES}
)


class SchemaError(ValueError):
    def __init__(self, place: str, problem: str) -> None:
        super().__init__(f"{place or 'the schema'} {problem}")


def written_out(schema: JsonObject) -> JsonObject:
    """`schema` is valid JSON Schema. The result has no reference and no remark."""
    whole = _Expansion(schema).part(schema, "", 0)
    if whole.get("type") != "object":
        raise SchemaError("", 'should have "type": "object" at the top')
    return whole


def branches(node: JsonObject) -> list[JsonObject]:
    """The plain schemas that a value may match."""
    for keyword in _ALTERNATIVES:
        if keyword in node:
            return [branch for choice in node[keyword] for branch in branches(choice)]
    return [node]


class _Expansion:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._parts = 0

    def part(self, node: object, place: str, depth: int) -> JsonObject:
        self._parts += 1
        if depth > MAX_DEPTH:
            raise SchemaError(place, f"refers to itself, or is nested over {MAX_DEPTH} levels deep")
        if self._parts > MAX_PARTS:
            raise SchemaError("", f"has more than {MAX_PARTS} parts once $ref is written out")
        if not isinstance(node, dict):
            raise SchemaError(place, "should be an object that gives a type")
        own = {k: v for k, v in node.items() if k not in _REMARKS and not k.startswith("x-")}
        if "$ref" in own:
            target = self.part(self._target(own.pop("$ref"), place), place, depth + 1)
            if own.keys() - {"description"}:
                raise SchemaError(place, "may have only a description beside its $ref")
            return target | own
        _check_keywords(own, place)
        _check_shape(own, place)
        return own | self._inner_parts(own, f"{place}." if place else "", depth + 1)

    def _inner_parts(self, node: JsonObject, prefix: str, depth: int) -> JsonObject:
        inner: JsonObject = {}
        if "items" in node:
            inner["items"] = self.part(node["items"], f"{prefix}items", depth)
        if "properties" in node:
            inner["properties"] = {
                name: self.part(member, f"{prefix}properties.{name[:60]}", depth)
                for name, member in node["properties"].items()
            }
            if {"quote", "source_url"} <= node["properties"].keys():
                inner["dependentRequired"] = {"quote": ["source_url"]}
        for keyword in node.keys() & _ALTERNATIVES:
            inner[keyword] = [
                self.part(choice, f"{prefix}{keyword}[{index}]", depth)
                for index, choice in enumerate(node[keyword])
            ]
        return inner

    def _target(self, reference: str, place: str) -> Any:
        table, _, name = unquote(reference).removeprefix("#/").partition("/")
        name = name.replace("~1", "/").replace("~0", "~")
        if not reference.startswith("#/") or table not in ("$defs", "definitions"):
            raise SchemaError(
                place, "has a $ref that is not #/$defs/NAME; nothing is ever fetched or opened"
            )
        if name not in self._root.get(table, {}):
            raise SchemaError(place, f"has a $ref to {name[:60]!r}, which is not in {table}")
        return self._root[table][name]


def _check_keywords(node: JsonObject, place: str) -> None:
    for keyword in sorted(node.keys() - _KEYWORDS):
        nearest = get_close_matches(keyword, sorted(_KEYWORDS), n=1, cutoff=0.8)
        advice = f"did you mean {nearest[0]}?" if nearest else "say that in the prompt instead"
        raise SchemaError(place, f"uses {keyword[:60]!r}, which is not supported; {advice}")
    choices = node.get("enum", [node.get("const")])
    if not 0 < len(choices) <= MAX_CHOICES or any(isinstance(c, dict | list) for c in choices):
        raise SchemaError(place, f"should list 1 to {MAX_CHOICES:,} plain values, and no object")


def _check_shape(node: JsonObject, place: str) -> None:
    """Structured output needs to be told every type, and the name of every property."""
    if node.keys() & _ALTERNATIVES:
        if len(node.keys() - {"description"}) > 1:
            raise SchemaError(place, "may have only a description beside its anyOf or oneOf")
        return
    if not node.keys() & {"type", "enum", "const"}:
        raise SchemaError(place, "needs a type")
    types = node.get("type", ())
    if "array" in types and "items" not in node:
        raise SchemaError(place, "is an array, so it needs items")
    if "object" in types and not node.get("properties"):
        raise SchemaError(place, "is an object, so it needs properties")
    if not isinstance(node.get("additionalProperties", False), bool):
        raise SchemaError(place, "needs a name for every property; use an array of objects")
    for name in node.get("required", ()):
        if name not in node.get("properties", ()):
            raise SchemaError(place, f"requires {name[:60]!r}, which is not among its properties")
