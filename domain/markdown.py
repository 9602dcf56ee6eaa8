"""Markdown in bounded time. A few kilobytes of tables or quotes can otherwise take minutes."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

MAX_STEPS = 150_000
"""A list item takes about eight, and a table cell three."""


class TooIntricate(ValueError):
    pass


def metered(parser: MarkdownIt) -> MarkdownIt:
    """Its `parse` raises `TooIntricate`."""
    looking_ahead = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "meter", _meter, {"alt": looking_ahead})
    return parser


def _meter(state: StateBlock, _start: int, _end: int, _silent: bool) -> bool:
    """A rule that never matches, and is asked first about every line."""
    state.env["steps"] = state.env.get("steps", 0) + 1
    if state.env["steps"] + len(state.tokens) > MAX_STEPS:
        raise TooIntricate
    return False
