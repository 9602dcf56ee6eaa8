"""A job as a reader meets it: a row of the spreadsheet, or a note on the page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..dispatch.contracts import Claim
from ..dispatch.replies import citations
from ..dispatch.terms import Status

NOT_REVIEWED = "not reviewed"
_NAMING = ("name", "title")


@dataclass(frozen=True)
class Heading:
    job_id: int
    title: str
    status: Status
    reviewed: bool

    @property
    def committed(self) -> bool:
        return self.status is Status.COMMITTED


@dataclass(frozen=True)
class Entry(Heading):
    columns: Sequence[tuple[str, str]]
    """The job's row in the spreadsheet that it was seeded from."""
    task: str | None
    cost_usd: str | None
    reason: str | None = None
    result: Any = None
    """None unless it is committed: a draft that did not pass is never handed out."""
    caution: str | None = None
    """That the result rests on one that no longer stands."""
    reservations: Sequence[str] = ()
    """The minor issues that the critic raised while accepting it."""
    worker: str | None = None
    """The model that made the result, or the person who revised it."""
    critic: str | None = None

    @property
    def sources(self) -> list[str]:
        return [*dict.fromkeys(url for _, urls, _ in citations(self.result) for url in urls)]


@dataclass(frozen=True)
class Deliverable:
    """It holds no time and no checkpoint, so the same results always give the same file."""

    name: str
    origin: str | None
    records_file: str
    notices: Sequence[str]
    """What a reader must know before relying on any of it."""
    status_counts: Mapping[str, int]
    columns: Sequence[str]
    refs_in_columns: bool
    """Whether every job's ref is already one of its input cells."""
    contents: Callable[[], Iterator[Heading]]
    entries: Callable[[], Iterator[Entry]]


def is_claim(node: Any) -> bool:
    return isinstance(node, dict) and node.keys() == Claim.model_fields.keys()


def members(node: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """A stored result's keys are sorted. A reader wants its name first, and its lists last."""
    return sorted(
        node.items(), key=lambda pair: (pair[0] not in _NAMING, isinstance(pair[1], dict | list))
    )


def label(key: str) -> str:
    words = key.replace("_", " ")
    return words[:1].upper() + words[1:]


def plain(value: Any) -> str:
    """A JSON scalar in a reader's words."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else str(value)
