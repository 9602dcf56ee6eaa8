"""What passes between the dispatcher and a model client."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Protocol

from ..errors import RalphError
from ..jsontext import JsonObject
from .terms import Defect, Failure, Tier

MAX_REPLY_BYTES = 2_000_000


@dataclass(frozen=True, slots=True)
class Request:
    tier: Tier
    kind: str
    """The kind of job. At the critic's tier, the kind of job under review."""
    model: str
    system: str
    user: str
    """One JSON object."""
    schema: JsonObject
    """The reply's shape, reduced to what every provider accepts as structured output."""
    max_tokens: int
    timeout: float
    """Seconds for the whole call."""


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int
    """The whole prompt, cache reads and writes included."""
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    usage: Usage | None = None
    model: str | None = None
    """The model that the server says it used."""
    request_id: str | None = None
    defect: Defect | None = None
    """Set when the server shows the text to be unusable, for instance because it was cut off."""
    detail: str = ""
    """The defect in words."""


class CallFailed(RalphError):
    """A call that brought no reply. The `failure` decides what the dispatcher does next."""

    def __init__(
        self,
        failure: Failure,
        message: str,
        *,
        retry_after: float | None = None,
        usage: Usage | None = None,
        unbilled: bool = False,
    ) -> None:
        super().__init__(message)
        self.failure = Failure(failure)
        self.retry_after = None if retry_after is None else float(retry_after)
        self.usage = usage
        # Only a definite rejection gives reserved dollars back.
        self.unbilled = unbilled


class ModelClient(Protocol):
    """Anything that answers a request, with a plain or an `async` method.

    Calls overlap, up to the run's concurrency. Raise `CallFailed` to say what went wrong.
    """

    def complete(self, request: Request) -> Reply | Awaitable[Reply]: ...


class Rejected(RalphError):
    """A reply that cannot be used. The message tells the model what to put right."""

    def __init__(self, defect: Defect, message: str) -> None:
        super().__init__(message)
        self.defect = defect
