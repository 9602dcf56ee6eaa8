"""What the tables of `ralph.toml` are made of."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ..domain.money import to_nanousd

MAX_CONCURRENCY = 256
YEAR = 365 * 24 * 3600

Nanousd = Annotated[int, BeforeValidator(to_nanousd)]
Amount = Annotated[int, Field(ge=0, le=10**15)]
Tokens = Annotated[int, Field(ge=1, le=10**8)]
Seconds = Annotated[float, Field(gt=0, le=YEAR)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Concurrency = Annotated[int, Field(ge=1, le=MAX_CONCURRENCY)]
Word = Annotated[str, Field(min_length=1, max_length=200)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)

    def over(self, lower: Self) -> Self:
        return lower.model_copy(update={name: value for name, value in self if value is not None})
