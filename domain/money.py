"""Money is a whole number of billionths of a dollar, so that sums are exact in every language."""

from decimal import Decimal, InvalidOperation

NANO = 10**9
MAX_DOLLARS = 1_000_000

Dollars = Decimal | str | int | float


def to_nanousd(dollars: Dollars) -> int:
    try:
        amount = Decimal(str(dollars).removeprefix("$"))
        if 0 <= amount <= MAX_DOLLARS:
            return int(amount * NANO)
    except InvalidOperation:
        pass
    raise ValueError(f"should be a dollar amount from 0 to {MAX_DOLLARS}, like 2.50")


def to_dollars(nanousd: int) -> str:
    """An exact decimal string with at least two places."""
    whole, fraction = divmod(nanousd, NANO)
    return f"{whole}.{f'{fraction:09}'.rstrip('0'):0<2}"
