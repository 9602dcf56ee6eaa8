"""The CSV: RFC 4180 in UTF-8, with the byte order mark that tells Excel so."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...domain.export.deliverable import (
    NOT_REVIEWED,
    Deliverable,
    Entry,
    is_claim,
    label,
    members,
    plain,
)

OWN_COLUMNS = (
    "ref",
    "status",
    "reason",
    "reviewed",
    "result",
    "sources",
    "cost_usd",
    "made_by",
    "reviewed_by",
)
MAX_CELL_UNITS = 32_767  # Excel's limit, in UTF-16 code units.

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)*%?|-")
# A spreadsheet drops these, which could bring a formula's sign to the front of its cell.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]")


def render(deliverable: Deliverable) -> Iterator[str]:
    yield "\ufeff"
    cut = f"\n[Cut here, at the size limit of a cell. The whole is in {deliverable.records_file}]"
    for row in _rows(deliverable):
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(_cell(text, cut) for text in row)
        yield line.getvalue()


def _rows(deliverable: Deliverable) -> Iterator[list[str]]:
    inputs = deliverable.columns
    own = [name for name in OWN_COLUMNS if name != "ref" or not deliverable.refs_in_columns]
    notice = {"notice": " ".join(deliverable.notices)} if deliverable.notices else {}
    yield [*inputs, *_distinct([*own, *notice], inputs)]
    for entry in deliverable.entries():
        given, made = dict(entry.columns), _cells(entry) | notice
        yield [*(given.get(name, "") for name in inputs), *(made[name] for name in (*own, *notice))]


def _distinct(own: Sequence[str], inputs: Sequence[str]) -> Iterator[str]:
    taken = {name.strip().casefold() for name in inputs}
    for name in own:
        while name in taken:
            name = f"ralph_{name}"
        yield name


def _cells(entry: Entry) -> dict[str, str]:
    reviewed = "reviewed" if entry.reviewed else NOT_REVIEWED
    reservations = "; ".join(entry.reservations)
    minor = reservations and f"accepted with minor issues: {reservations}"
    return {
        "ref": entry.title,
        "status": entry.status,
        "reason": "\n".join(filter(None, (entry.reason, entry.caution, minor))),
        "reviewed": reviewed if entry.committed else "",
        "result": _in_words(entry.result) if entry.committed else "",
        "sources": "\n".join(entry.sources),
        "cost_usd": entry.cost_usd or "",
        "made_by": entry.worker or "",
        "reviewed_by": entry.critic or "",
    }


def _in_words(result: Any) -> str:
    """A note's prose stands for its claims, which the page and the records hold in full."""
    if isinstance(result, dict) and isinstance(result.get("markdown"), str):
        rest = {
            key: member
            for key, member in result.items()
            if key != "markdown" and not (isinstance(member, list) and all(map(is_claim, member)))
        }
        return "\n".join([result["markdown"].strip(), "", *_outline(rest)]).rstrip()
    return "\n".join(_outline(result))


def _outline(node: Any) -> Iterator[str]:
    if is_claim(node):
        yield plain(node["statement"])
    elif isinstance(node, list):
        for item in node:
            for number, line in enumerate(_outline(item)):
                yield f"  {line}" if number else f"• {line}"
    elif isinstance(node, dict):
        for key, member in members(node):
            if not isinstance(member, dict | list):
                yield f"{label(key)}: {plain(member)}"
            elif member:
                yield f"{label(key)}:"
                indent = "  " if isinstance(member, dict) else ""
                yield from (indent + line for line in _outline(member))
    else:
        yield plain(node)


def _cell(text: str, cut: str) -> str:
    text = _CONTROL.sub("\ufffd", text)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    units = text.encode("utf-16-le")
    if len(units) <= 2 * MAX_CELL_UNITS:
        return text
    room = 2 * MAX_CELL_UNITS - len(cut.encode("utf-16-le"))
    return units[:room].decode("utf-16-le", errors="ignore") + cut
