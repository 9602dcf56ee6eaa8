"""The `[kinds.NAME]` tables of `ralph.toml`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ..sections import Section

File = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
WorkerTier = Annotated[
    Literal["t1", "t2"], BeforeValidator(lambda tier: tier.lower() if type(tier) is str else tier)
]


class KindSettings(Section):
    prompt: File | None = None
    schema_file: File | None = Field(default=None, alias="schema")
    tier: WorkerTier | None = None
    gated: bool | None = None
