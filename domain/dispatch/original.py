"""What a database of the original dispatcher holds, and the hash chain over its events."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from ..errors import VerificationError
from ..records import Count
from .budget import CAMPAIGN_DEFAULTS

CRITIC_KIND = "critic_review"


class OldRow(BaseModel):
    """A field with a default is a column that version 1 lacks."""

    model_config = ConfigDict(frozen=True, strict=True, defer_build=True)


class OldJob(OldRow):
    id: Count
    kind: str
    status: str
    payload: str
    result: str | None = None
    root_id: Count | None = None
    idempotency_key: str | None = None

    @property
    def root(self) -> int:
        return self.root_id or self.id


class OldDependency(OldRow):
    job_id: Count
    depends_on_id: Count


class OldBudget(OldRow):
    max_calls: Count | None = CAMPAIGN_DEFAULTS.max_calls
    max_input_chars: Count | None = CAMPAIGN_DEFAULTS.max_input_chars
    calls_reserved: Count = 0
    input_chars_reserved: Count = 0


class OldEvent(OldRow):
    """Its columns may hold anything: the chain says whether that is what was written."""

    id: object = None
    job_id: object = None
    event: object = None
    detail: object = None
    created: object = None
    prev_hash: object = None
    row_hash: object = None


class OldLog(NamedTuple):
    events: int
    head: str | None
    """None when the events have no hashes, as before version 2.2."""


@dataclass(frozen=True)
class OldCampaign:
    version: int
    jobs: list[OldJob]
    """In order of id, critics included."""
    dependencies: list[OldDependency]
    budget: OldBudget
    log: OldLog


def check_chain(events: Iterable[OldEvent], name: str) -> OldLog:
    """Either no event has a hash, or every one has the right one."""
    count, head, chained = 0, "0" * 64, False
    first_broken = None
    for event in events:
        count += 1
        chained |= (event.prev_hash, event.row_hash) != (None, None)
        previous, head = head, _row_hash(head, event)
        if (event.prev_hash, event.row_hash) != (previous, head):
            first_broken = first_broken or event
    if chained and first_broken:
        raise VerificationError(
            f"{name}: the hash chain breaks at event {first_broken.id}, so the log was changed "
            "after it was written; import a backup, or seed the manifest afresh"
        )
    return OldLog(count, head if chained else None)


def _row_hash(previous: str, event: OldEvent) -> str:
    # The original's canonical form is that of Python's `json`, which writes floats in its own way.
    hashed = {name: getattr(event, name) for name in ("created", "detail", "event", "job_id")}
    body = json.dumps(hashed, separators=(",", ":"), ensure_ascii=False, default=repr)
    return sha256((previous + body).encode()).hexdigest()
