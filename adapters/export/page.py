"""The HTML: one file to read or print, which runs nothing and loads nothing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from ...domain.export import deliverable as terms
from ...domain.export.deliverable import Deliverable
from ...domain.markdown import TooIntricate, metered

MAX_MARKDOWN_CHARS = 200_000

# With these off, a link or an image stays the text that the model wrote, address and all.
_MARKDOWN = metered(
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable(["link", "image", "autolink", "reference"])
)


def render(deliverable: Deliverable) -> Iterator[str]:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"markdown": _markdown, "label": terms.label, "plain": terms.plain}
    environment.filters["members"] = terms.members
    environment.tests |= {"claim": terms.is_claim, "array": _is_array}
    folder = files(__package__)
    template = environment.from_string((folder / "page.html").read_text("utf-8"))
    style = Markup((folder / "page.css").read_text("utf-8"))
    return template.generate(page=deliverable, style=style, not_reviewed=terms.NOT_REVIEWED)


def _is_array(value: Any) -> bool:
    return isinstance(value, list)


def _markdown(text: str) -> Markup:
    """Text that would take too long to lay out is shown whole, as it was written."""
    if len(text) <= MAX_MARKDOWN_CHARS:
        with suppress(TooIntricate):
            tokens = _MARKDOWN.parse(text)
            _demote_headings(tokens)
            return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
    return Markup("<pre>{}</pre>").format(text)


def _demote_headings(tokens: Sequence[Token]) -> None:
    """A model's heading must not pass for the start of another note."""
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
