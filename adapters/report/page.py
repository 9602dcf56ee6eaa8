"""Render sections as one page that can load nothing and run no script but its own."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from ...domain.wording import count_of, harmless
from ...projections.replay import loop_wording, wording


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    template: str
    """A file in this folder. It reads `values` as `it`."""
    values: Mapping[str, object]
    summary: str | None = None
    """What was left out because of the ledger's size."""


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b'<meta name="generator" content="ralph report">' in file.read(200)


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
    file.writelines(harmless(part).encode() for part in parts)


def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_read),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count_of": count_of,
        "diff_lines": loop_wording.diff_lines,
        "dollars": wording.dollars,
        "duration": wording.duration,
        "listed": wording.listed,
        "loop_cost": loop_wording.loop_cost,
        "loop_state": loop_wording.loop_state,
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
