"""Find a brief's items: in its state JSON first, else under the headings of its Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from .. import jsontext
from ..errors import InputError
from ..jsontext import JsonObject
from ..markdown import TooIntricate, metered
from .brief import Brief, Document, Kind, numbered

MAX_ITEM_CHARS = 450_000

_STATE_KEYS = {
    Kind.CRITERION: ("acceptance_criteria",),
    Kind.CONSTRAINT: ("constraints",),
    Kind.NON_GOAL: ("out_of_scope", "non_goals"),
    Kind.DECISION_BOUNDARY: ("decision_boundaries",),
}
_NAMES = {
    Kind.CRITERION: r"(acceptance|success) criteri(a|on)|definition of done|^acceptance$",
    Kind.NON_GOAL: r"non ?goals?|out of scope|not in scope|^out$",
    Kind.DECISION_BOUNDARY: r"decision boundar(y|ies)|^boundaries$",
    Kind.CONSTRAINT: r"constraints|^constraint$",
}
_OTHER_SECTIONS = re.compile(r"in|in scope|goals?|assumptions|risks|notes|open questions")
_ANY_NAME = "|".join(_NAMES.values())
_SECTION_LABEL = re.compile(
    rf"((key|hard|technical|explicit) )?({_ANY_NAME})( (and )?({_ANY_NAME}))?"
)
_LABEL = re.compile(r"(?:\*\*|__)([^*_\n]{1,60})(?:\*\*|__):?|([A-Za-z][A-Za-z /-]{0,40}):")
_CHECKBOX = re.compile(r"^\[[ xX]\]\s+")
_NOTHING = re.compile(r"(none|n/a|tbd)\.?", re.IGNORECASE)

Found = dict[Kind, list[str]]


def parse_brief(state: Document | None, spec: Document | None, plan: Document | None) -> Brief:
    """Each kind of item comes from the first file that has any."""
    sources = [_from_state(state)] if state else []
    sources += [_from_markdown(each) for each in (spec, plan) if each]
    items = []
    for kind in _STATE_KEYS:
        items += next(filter(None, (numbered(kind, each.get(kind, ())) for each in sources)), [])
    if sum(len(item.id) + len(item.text) for item in items) > MAX_ITEM_CHARS:
        raise InputError(
            f"the brief's criteria and boundaries are over {MAX_ITEM_CHARS:,} characters, "
            "which is more than a verifier can answer; split the task"
        )
    return Brief(state=state, spec=spec, plan=plan, items=tuple(items))


def state_object(state: Document) -> JsonObject:
    try:
        document = jsontext.parse(state.text)
        jsontext.canonical(document)
    except jsontext.JsonError as error:
        raise InputError(f"{state.path}: not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{state.path}: a brief's state should be a JSON object")
    if not isinstance(document.get("consumed_by"), list | None):
        raise InputError(f"{state.path}: consumed_by should be an array")
    return document


def _from_state(state: Document) -> Found:
    document = state_object(state)
    return {
        kind: [text for key in keys for text in _texts(document.get(key), f"{state.path}: {key}")]
        for kind, keys in _STATE_KEYS.items()
    }


def _from_markdown(document: Document) -> Found:
    try:
        return _Outline(document.text).found
    except TooIntricate:
        raise InputError(
            f"{document.path}: it has too many paragraphs, list items and table cells for a "
            "brief; split the task"
        ) from None


def _texts(listed: object, place: str) -> Iterator[str]:
    """A model writes the file, so an item may be an object, and a list of one a bare string."""
    if not isinstance(listed, list | str | None):
        raise InputError(f"{place} should be an array of texts")
    for index, item in enumerate([listed] if isinstance(listed, str) else listed or ()):
        text = item.get("text") if isinstance(item, dict) else item
        if not isinstance(text, str):
            raise InputError(f"{place}[{index}] should be text")
        yield text


def _words(title: str) -> str:
    return " ".join(re.findall(r"[a-z]+", title.lower()))


def _kind_in(title: str) -> Kind | None:
    return next((kind for kind, name in _NAMES.items() if re.search(name, _words(title))), None)


def _text(node: SyntaxTreeNode) -> str:
    if node.type in ("inline", "fence", "code_block"):
        return node.content
    separator = " | " if node.type == "tr" else "; " if node.type.endswith("_list") else " "
    return separator.join(map(_text, node.children))


class _Outline:
    """A section is opened by a heading, or by a label such as `**Out of scope:**`."""

    def __init__(self, markdown: str) -> None:
        self.found: Found = defaultdict(list)
        self._headings: list[tuple[str, Kind | None]] = []
        self._kind: Kind | None = None
        parser = metered(MarkdownIt().enable("table").disable("inline"))
        root = SyntaxTreeNode(parser.parse(markdown))
        # A node's own `next_sibling` searches all of its siblings.
        self._following = {
            block: after
            for node in root.walk()
            for block, after in zip_longest(node.children, node.children[1:])
        }
        blocks = root.children
        titles = [block for block in blocks if block.tag == "h1"]
        # "# Add constraints to the schema" names the document, not a section of it.
        if len(titles) == 1 and any(block.tag == "h2" for block in blocks):
            blocks = [block for block in blocks if block is not titles[0]]
        for block in blocks:
            self._read(block)

    def _read(self, block: SyntaxTreeNode) -> None:
        if block.type == "heading":
            self._open(block.tag, _text(block))
        elif block.type == "paragraph":
            self._read_paragraph(_text(block), introduces=self._following[block])
        elif block.type.endswith("_list"):
            for entry in block.children:
                self._read_entry(entry)
        elif block.type == "table":
            for body in block.children[1:]:
                for row in body.children:
                    self._add(_text(row))
        elif block.type == "blockquote":
            for inner in block.children:
                self._read(inner)
        elif block.type in ("fence", "code_block"):
            self._add(block.content)

    def _open(self, level: str, title: str) -> None:
        self._headings = [each for each in self._headings if each[0] < level]
        inherits = self._headings and not _OTHER_SECTIONS.fullmatch(_words(title))
        self._kind = _kind_in(title) or (self._headings[-1][1] if inherits else None)
        self._headings.append((level, self._kind))

    def _read_paragraph(self, text: str, introduces: SyntaxTreeNode | None) -> None:
        lines: list[str] = []
        for line in text.split("\n"):
            if (rest := self._after_label(line, pending=lines)) is not None:
                line = rest
            lines.append(line)
        last = " ".join(lines)
        if not (last.rstrip("*_ ").endswith(":") and introduces and introduces.type != "heading"):
            self._add(last)

    def _read_entry(self, entry: SyntaxTreeNode) -> None:
        outer = self._kind
        if entry.children and self._label(_text(entry.children[0])):
            for block in entry.children:
                self._read(block)
        else:
            self._add(_text(entry))
        self._kind = outer

    def _after_label(self, line: str, pending: list[str]) -> str | None:
        """If the line starts a section, close the one before and return the rest of the line."""
        if not (label := self._label(line)):
            return None
        self._add(" ".join(pending))
        pending.clear()
        self._kind = _kind_in(label[0])
        return line[label.end() :]

    @staticmethod
    def _label(text: str) -> re.Match[str] | None:
        label = _LABEL.match(text)
        words = _words(label[0]) if label else ""
        names_section = _OTHER_SECTIONS.fullmatch(words) or _SECTION_LABEL.fullmatch(words)
        is_set_apart = label and (":" in label[0] or not text[label.end() :].split("\n")[0].strip())
        return label if names_section and is_set_apart else None

    def _add(self, text: str) -> None:
        text = _CHECKBOX.sub("", text.strip())
        if self._kind and not _NOTHING.fullmatch(text):
            self.found[self._kind].append(text)
