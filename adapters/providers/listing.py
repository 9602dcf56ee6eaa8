"""What a server's list of models says about one model."""

from dataclasses import dataclass

from ...domain.dispatch.terms import Failure
from ...domain.jsontext import JsonObject
from . import fields


@dataclass(frozen=True, slots=True)
class EndpointCheck:
    """What a free call found out. None means that the server did not show it either way."""

    reachable: bool
    failure: Failure | None = None
    detail: str = ""
    key_accepted: bool | None = None
    model_listed: bool | None = None
    """Some servers answer to any name, so an unlisted model is not always a fault."""
    context_tokens: int | None = None
    lifecycle: str | None = None
    """Anthropic's "active", "deprecated" or "retired"."""


def find_model(entries: list[JsonObject], model: str) -> JsonObject | None:
    for entry in entries:
        aliases = entry.get("aliases")
        names = [entry.get("id"), *(aliases if isinstance(aliases, list) else ())]
        if model in names or f"{model}:latest" in names:  # Ollama's default tag
            return entry
    return None


def context_tokens(entry: JsonObject) -> int | None:
    sizes = (
        entry.get("max_input_tokens"),  # Anthropic
        entry.get("max_model_len"),  # vLLM
        entry.get("context_length"),  # OpenRouter
        fields.members(entry.get("meta")).get("n_ctx"),  # llama.cpp
    )
    return next((size for size in sizes if size and fields.is_count(size)), None)
