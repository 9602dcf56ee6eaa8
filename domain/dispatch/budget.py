"""Hard limits on calls, input characters and dollars. A call is reserved before it is made."""

from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct

from ..ledger.values import Count, Value


class Cap(StrEnum):
    CALLS = "call"
    INPUT_CHARS = "input-character"
    DOLLARS = "dollar"


class Limits(Value):
    """None means no limit."""

    max_calls: Count | None = None
    max_input_chars: Count | None = None
    max_nanousd: Count | None = None

    def over(self, fallback: Limits) -> Limits:
        """These limits, with the unset ones taken from `fallback`."""
        return fallback.but(**{cap: n for cap, n in self.as_dict().items() if n is not None})

    def with_defaults(self, defaults: Limits) -> Limits:
        """A dollar cap says what its owner cares about, so it lifts the default caps."""
        return self if self.max_nanousd is not None else self.over(defaults)


RUN_DEFAULTS = Limits(max_calls=500, max_input_chars=5_000_000)
CAMPAIGN_DEFAULTS = Limits(max_calls=5_000, max_input_chars=50_000_000)


class Spend(Struct, frozen=True, gc=False):
    calls: int
    input_chars: int
    nanousd: int | None
    """None when the model has no price."""

    def times(self, count: int) -> Spend:
        return Spend(self.calls * count, self.input_chars * count, (self.nanousd or 0) * count)

    def plus(self, other: Spend) -> Spend:
        nanousd = (self.nanousd or 0) + (other.nanousd or 0)
        return Spend(self.calls + other.calls, self.input_chars + other.input_chars, nanousd)


@dataclass(slots=True)
class Account:
    """What a run or a campaign has used of its limits."""

    limits: Limits
    calls: int = 0
    input_chars: int = 0
    spent_nanousd: int = 0
    held_nanousd: int = 0
    """Reserved for calls that are in flight, or whose cost will never be known."""
    unpriced_calls: int = 0

    @property
    def nanousd(self) -> int:
        return self.spent_nanousd + self.held_nanousd

    def obstacle(self, spend: Spend) -> Cap | None:
        """The cap that `spend` would pass. Reaching one exactly is allowed."""
        limits = self.limits
        if limits.max_calls is not None and self.calls + spend.calls > limits.max_calls:
            return Cap.CALLS
        chars = self.input_chars + spend.input_chars
        if limits.max_input_chars is not None and chars > limits.max_input_chars:
            return Cap.INPUT_CHARS
        if limits.max_nanousd is not None and (
            spend.nanousd is None or self.nanousd + spend.nanousd > limits.max_nanousd
        ):
            return Cap.DOLLARS
        return None

    def reserve(self, spend: Spend) -> None:
        self.calls += spend.calls
        self.input_chars += spend.input_chars
        if spend.nanousd is None:
            self.unpriced_calls += spend.calls
        else:
            self.held_nanousd += spend.nanousd

    def settle(self, held: int, cost: int) -> None:
        """Calls and characters are never given back. Dollars settle to what was billed."""
        self.held_nanousd -= held
        self.spent_nanousd += cost
