"""The base of the documents that Ralph writes and reads back: content and an export's statement."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from .ledger.values import MAX_INTEGER

Count = Annotated[int, Field(ge=0, le=MAX_INTEGER)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)
