"""What a call costs, at worst before it is made and in fact afterwards."""

from ..ledger.values import MAX_INTEGER, Count, Value
from .calls import CallFailed, Reply, Usage

# Tokens that a provider adds for roles, templates and its structured-output instructions.
_FRAMING_TOKENS = 1_000
_MAX_TOKENS = 2**32


class Rate(Value, omit_defaults=False):
    """Billionths of a dollar per million tokens, for prompts longer than `above_tokens`."""

    above_tokens: Count = 0
    input: Count
    output: Count
    cache_read: Count
    cache_write: Count


class Price(Value):
    rates: tuple[Rate, ...]
    """In rising order of `above_tokens`, starting from 0."""

    def worst_case(self, prompt_bytes: int, max_tokens: int) -> int:
        """No token is shorter than a byte, and every one may be billed as a cache write."""
        tokens = prompt_bytes + _FRAMING_TOKENS
        return max(
            _round_up(tokens * max(rate.input, rate.cache_write) + max_tokens * rate.output)
            for rate in self._reached_by(tokens)
        )

    def cost(self, usage: Usage) -> int:
        rate = self._reached_by(usage.input_tokens)[-1]
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        return _round_up(
            max(usage.input_tokens - cached, 0) * rate.input
            + usage.cache_read_tokens * rate.cache_read
            + usage.cache_write_tokens * rate.cache_write
            + usage.output_tokens * rate.output
        )

    def settled(self, answer: Reply | CallFailed) -> int | None:
        """What a call turned out to cost. When that is unknown, its dollars stay held."""
        if usage := believable_usage(answer):
            return min(self.cost(usage), MAX_INTEGER)
        return 0 if isinstance(answer, CallFailed) and answer.unbilled else None

    def _reached_by(self, tokens: int) -> list[Rate]:
        return [self.rates[0], *(rate for rate in self.rates[1:] if tokens > rate.above_tokens)]


def believable_usage(answer: Reply | CallFailed) -> Usage | None:
    """A prompt of no tokens comes from a server that does not count."""
    usage = answer.usage
    if not isinstance(usage, Usage) or not usage.input_tokens:
        return None
    cached = (usage.cache_read_tokens, usage.cache_write_tokens)
    counts = (usage.input_tokens, usage.output_tokens, *cached)
    return usage if all(type(n) is int and 0 <= n < _MAX_TOKENS for n in counts) else None


def _round_up(per_million: int) -> int:
    return -(-per_million // 1_000_000)
