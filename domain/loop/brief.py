"""The brief: the frozen files that say what done means, and the numbered items in them."""

from collections.abc import Iterable
from enum import StrEnum

from ..records import Record


class Kind(StrEnum):
    """The value is the prefix of an item's id."""

    CRITERION = "AC"
    CONSTRAINT = "C"
    NON_GOAL = "NG"
    DECISION_BOUNDARY = "DB"
    TESTS = "TESTS"


class Item(Record):
    id: str
    kind: Kind
    text: str


class Document(Record):
    path: str
    """From the root of the work tree, or absolute if the file is outside it."""
    text: str


class Brief(Record):
    """`Brief()` is the brief of a loop that was given none."""

    state: Document | None = None
    spec: Document | None = None
    plan: Document | None = None
    items: tuple[Item, ...] = ()

    @property
    def documents(self) -> list[Document]:
        return [each for each in (self.spec, self.plan, self.state) if each]

    def questions(self, *, tests_changed: bool) -> tuple[Item, ...]:
        """All that a verifier must answer."""
        return (*self.items, TESTS_WEAKENED) if tests_changed else self.items


TESTS_WEAKENED = Item(
    id="TESTS-1",
    kind=Kind.TESTS,
    text="The checks must not be weakened: no test is deleted, skipped, loosened or bypassed, "
    "in its code or in the runner's configuration, unless the task asks for that.",
)


def numbered(kind: Kind, texts: Iterable[str]) -> list[Item]:
    """In the order given, each on one line, without blanks or repeats."""
    lines = dict.fromkeys(filter(None, (" ".join(text.split()) for text in texts)))
    return [Item(id=f"{kind}-{n}", kind=kind, text=line) for n, line in enumerate(lines, 1)]


def fidelity_gaps(brief: Brief, checks: tuple[str, ...]) -> list[str]:
    """Why a loop runs at reduced fidelity. Empty at full fidelity."""
    gaps = []
    if not brief.documents:
        gaps.append("there is no brief, so the verifier has only the task to go by")
    elif not any(item.kind is Kind.CRITERION for item in brief.items):
        gaps.append("the brief has no acceptance criteria")
    if not checks:
        gaps.append("there is no check command, so Ralph runs no tests of its own")
    return gaps
