"""One JSON document with a list in it that is too long to hold in memory."""

from collections.abc import Iterable, Iterator, Mapping

from .output import _json, write_lines


def write_json_with_list(facts: Mapping[str, object], name: str, items: Iterable[object]) -> None:
    """The facts come first, a line each. Then the list, an item a line."""
    write_lines(_lines(facts, name, items))


def _lines(facts: Mapping[str, object], name: str, items: Iterable[object]) -> Iterator[bytes]:
    yield b"{"
    for key in sorted(facts):
        yield b"  %b: %b," % (_json(key, 0), _json(facts[key], 0))
    line, comma = b"  %b: [" % _json(name, 0), b""
    for item in items:
        yield line + comma
        line, comma = b"    " + _json(item, 0), b","
    yield line
    yield b"  ]\n}"
