"""What a wire format must provide, and what a stop reason can mean in any of them."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from ...domain.dispatch.calls import Request, Usage
from ...domain.jsontext import JsonObject
from .endpoint import Endpoint


class Stop(Enum):
    FINISHED = auto()
    TOKEN_CAP = auto()
    CONTEXT_FULL = auto()
    REFUSED = auto()
    SCHEMA_FAILED = auto()
    SERVER_FAILED = auto()
    UNEXPECTED = auto()


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    stop: Stop
    why: str
    """The server's own words for why it stopped."""
    reasoning: str
    """Never used as the answer."""


class Dialect(Protocol):
    """Implemented by the modules `anthropic` and `openai`."""

    PATH: str

    def headers(self, endpoint: Endpoint) -> dict[str, str]: ...

    def body(self, endpoint: Endpoint, request: Request) -> JsonObject: ...

    def usage(self, document: JsonObject) -> Usage | None: ...

    def completion(self, document: JsonObject) -> Completion | None:
        """None when the document is no reply in this dialect."""
