"""The words that a reader sees on a saved web page, so that a quote of them can be found."""

import re
from html.parser import HTMLParser

MAX_TAG_PARTS = 20_000

_NEVER_SHOWN = frozenset({"script", "style", "template", "noscript", "svg", "iframe"})
_BLOCKS = frozenset(
    {"address", "article", "aside", "blockquote", "body", "br", "caption", "dd", "details", "div"}
    | {"dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li"}
    | {"h1", "h2", "h3", "h4", "h5", "h6", "legend", "main", "nav", "ol", "option", "p", "pre"}
    | {"section", "summary", "table", "tbody", "tfoot", "thead", "title", "tr", "ul"}
)
_CELLS = frozenset({"td", "th"})
_CONTENTLESS = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"}
    | {"track", "wbr"}
)
_MAY_LACK_END_TAG = _CELLS | {"dd", "dt", "li", "option", "p", "tbody", "tfoot", "thead", "tr"}
# Pages that scripts reveal once they have loaded often hide these.
_ALWAYS_SHOWN = frozenset({"html", "body"})
_STRUCK_OUT = frozenset({"del", "s", "strike"})
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SPACES = re.compile(r"\s+")
_CELL_BREAK = "\t"
# Python's parser hands all the digits to int(), which fails on thousands of them.
_LONG_REFERENCE = re.compile(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*")
_CROWDED_TAG = re.compile(
    rf"""(?>=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>\s/=]++|[\s/=]){{{MAX_TAG_PARTS + 1}}}"""
)


class CrowdedTag(ValueError):
    """Python's parser takes hundreds of bytes of memory for each part of a tag."""


def visible_text(html: str) -> str:
    """A line for each block, with a tab between the cells of a table row."""
    page, html = _Page(), _LONG_REFERENCE.sub(r"&#\1", html)
    # The last tag flushes the text before it. There is no close(): like a browser, this drops a
    # tag that never ends, where close() takes quadratic time to make text of it.
    page.feed(f"{html}<br>")
    lines = (
        _CELL_BREAK.join(" ".join(cell.split()) for cell in line.split(_CELL_BREAK))
        for line in "".join(page.pieces).split("\n")
    )
    return "\n".join(line.removeprefix(_CELL_BREAK).rstrip() for line in lines if line.strip())


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden_by = ""
        self._hidden_depth = 0
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        ends_paragraph = self._hidden_by == "p" and tag in _BLOCKS and tag != "br"
        if ends_paragraph or (tag == self._hidden_by and tag in _MAY_LACK_END_TAG):
            self._hidden_by = ""
        if self._hidden_by:
            self._hidden_depth += tag == self._hidden_by
        elif _hides(tag, dict(attrs)):
            self._hidden_by, self._hidden_depth = tag, 1
        else:
            self._preformatted |= tag == "pre"
            # Without a mark, ten squared would read as 102.
            self.pieces.append(
                _CELL_BREAK if tag in _CELLS else "^" if tag == "sup" else _mark(tag)
            )

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_depth -= 1
            self._hidden_by = tag if self._hidden_depth else ""
        elif not self._hidden_by or _ends_unclosed(tag, self._hidden_by):
            self._hidden_by = ""
            self._preformatted &= tag != "pre"
            self.pieces.append(_mark(tag))

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.pieces.append(data if self._preformatted else _SPACES.sub(" ", data))

    def parse_starttag(self, i: int) -> int:
        if not (crowded := _CROWDED_TAG.match(self.rawdata, i)):
            return super().parse_starttag(i)
        if self.rawdata.find(">", crowded.end(), -1) < 0:
            return -1  # It never ends, so it is dropped.
        raise CrowdedTag(f"line {self.getpos()[0]} has a tag of over {MAX_TAG_PARTS:,} parts")

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """To a browser `<![...>` is a comment. Python's parser fails on those it does not know."""
        return self.parse_bogus_comment(i)


def _hides(tag: str, attributes: dict[str, str | None]) -> bool:
    if tag in _CONTENTLESS or tag in _ALWAYS_SHOWN:
        return False
    styled_away = _HIDING_STYLE.search(attributes.get("style") or "") is not None
    return tag in _NEVER_SHOWN or "hidden" in attributes or styled_away


def _ends_unclosed(end_tag: str, open_tag: str) -> bool:
    """When in doubt this says yes, which keeps text and loses none."""
    if open_tag in _MAY_LACK_END_TAG:
        return end_tag in _BLOCKS and end_tag != "p"
    return end_tag in _BLOCKS and open_tag not in _BLOCKS and open_tag not in _NEVER_SHOWN


def _mark(tag: str) -> str:
    return "\n" if tag in _BLOCKS else "~~" if tag in _STRUCK_OUT else ""
