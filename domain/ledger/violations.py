"""What is wrong with a ledger, and where."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from ..errors import VerificationError


@dataclass(frozen=True, slots=True)
class Violation:
    rule: str
    seq: int | None
    detail: str
    job_id: int | None = None

    def __str__(self) -> str:
        place = "" if self.seq is None else f"event {self.seq}: "
        return f"{place}{self.detail} [{self.rule}]"


Report = Callable[[Violation], None]
"""Where a check sends what it finds. An audit collects; everything else passes `refuse`."""


class Refused(VerificationError):
    def __init__(self, violation: Violation) -> None:
        super().__init__(
            f"the ledger does not verify: {violation}\nRun `ralph audit` to list every violation."
        )
        self.violation = violation


def refuse(violation: Violation) -> NoReturn:
    raise Refused(violation)


class IllegalEvent(Exception):
    """Raised by a fold, before it changes anything, for an event that the rules do not allow."""

    def __init__(self, rule: str, detail: str) -> None:
        super().__init__(detail)
        self.rule = rule
