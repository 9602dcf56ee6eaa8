"""Numbers and codes as a person reads them."""

from decimal import Decimal

from ...domain.money import NANO


def usd(nanousd: int) -> str:
    if 0 < nanousd < NANO // 10_000:
        return "under $0.0001"
    return f"${nanousd / NANO:,.{4 if 0 < nanousd < NANO else 2}f}"


def dollars(exact: str) -> str:
    return usd(int(Decimal(exact) * NANO))


def duration(milliseconds: int) -> str:
    for unit, size, enough in (("h", 3_600_000, 2), ("min", 60_000, 2), ("s", 1_000, 1)):
        if milliseconds >= size * enough:
            return f"{milliseconds / size:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{milliseconds} ms"


def spelled(code: str) -> str:
    return code.replace("_", " ")


def who(actor: str) -> str:
    role, _, name = actor.partition(":")
    return name if role == "operator" else f"{role} {name[:8]}"


def moment(at: str) -> str:
    return f"{at[:10]} {at[11:19]} UTC"


def listed(names: list[str], most: int = 4) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1:,} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
