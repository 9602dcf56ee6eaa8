"""Render sections as one page that can load nothing and run no script but its own."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from hashlib import sha256
from importlib.resources import files
from typing import BinaryIO

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from ...domain.money import NANO
from ...projections.replay import wording

# Control characters, and the marks that reorder text on screen.
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    template: str
    """A file in this folder. It reads `values` as `it`."""
    values: Mapping[str, object]
    summary: str | None = None
    """What was left out because of the ledger's size."""


def write_page(file: BinaryIO, origin: str, sections: Sequence[Section]) -> None:
    style, script = _read("report.css"), _read("report.js")
    policy = (
        f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = _environment().get_template("report.html")
    parts = page.generate(
        origin=origin, sections=sections, policy=policy, style=Markup(style), script=Markup(script)
    )
    file.writelines(_visible(part).encode(errors="replace") for part in parts)


def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_read),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count_of": wording.count_of,
        "dollars": lambda exact: wording.usd(int(Decimal(exact) * NANO)),
        "duration": wording.duration,
        "listed": wording.listed,
        "moment": wording.moment,
        "number": "{:,}".format,
        "spelled": wording.spelled,
        "usd": wording.usd,
    }
    return environment


def _read(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")


def _allowed(inline: str) -> str:
    return f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"


def _visible(html: str) -> str:
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], html)
