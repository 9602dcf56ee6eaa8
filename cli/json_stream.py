"""One JSON document with a list in it that is too long to hold in memory."""

from collections.abc import Iterable, Iterator, Mapping

from .output import json_bytes, write_lines


def write_json_with_list(facts: Mapping[str, object], name: str, items: Iterable[object]) -> None:
    """The facts come first, a line each. Then the list, an item a line."""
    write_lines(_lines(facts, name, items))


def _lines(facts: Mapping[str, object], name: str, items: Iterable[object]) -> Iterator[bytes]:
    yield b"{"
    for key in sorted(facts):
        yield b"  %b: %b," % (json_bytes(key, 0), json_bytes(facts[key], 0))
    line, comma = b"  %b: [" % json_bytes(name, 0), b""
    for item in items:
        yield line + comma
        line, comma = b"    " + json_bytes(item, 0), b","
    yield line
    yield b"  ]\n}"
