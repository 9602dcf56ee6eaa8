"""Write to stdout and stderr so that users' and models' text stays text."""

import os
import re
import sys
from collections.abc import Iterable
from typing import TextIO

import orjson

from ..domain.wording import harmless

# JSON escapes the lower control characters itself, but a terminal also obeys these.
_UNSAFE_IN_JSON = re.compile(rb"\xc2[\x80-\x9f]")


def tell(message: object) -> None:
    """A line on stderr. Losing it must not stop the work that it reports."""
    try:
        print(harmless(message), file=sys.stderr, flush=True)
    except OSError:
        give_up_on(sys.stderr)


def give_up_on(stream: TextIO) -> None:
    """Python would try a closed pipe once more as it exits, and change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def flush_or_give_up_on(stream: TextIO) -> None:
    try:
        stream.flush()
    except OSError:
        give_up_on(stream)


def replace_closed_streams() -> None:
    """After `>&-`, the next file to be opened would take the stream's number, and its output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115


def write_json(document: object) -> None:
    write_lines([json_bytes(document, orjson.OPT_INDENT_2)])


def write_json_lines(documents: Iterable[object]) -> None:
    write_lines(json_bytes(document, 0) for document in documents)


def write_lines(lines: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(line + b"\n" for line in lines)
    sys.stdout.buffer.flush()


def json_bytes(document: object, options: int) -> bytes:
    options |= orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS
    data = orjson.dumps(document, default=harmless, option=options)
    return _UNSAFE_IN_JSON.sub(lambda found: b"\\u00%02x" % found[0][1], data)
