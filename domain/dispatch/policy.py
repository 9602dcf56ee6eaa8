"""The thresholds and caps that judge a job. The ledger records them before they apply."""

from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta

from ..ledger.values import Count, Value

# Events hold no floats, so a score is written as the shortest decimal that gives the float back.
Score = Annotated[str, Meta(pattern=r"^(0(\.[0-9]+)?|1(\.0+)?)\Z")]


def to_score(fraction: float) -> str:
    shortest = repr(abs(fraction))
    return f"{Decimal(shortest):f}" if "e" in shortest else shortest


class Policy(Value, omit_defaults=False):
    rules_version: Literal[1] = 1
    confidence_floor: Score = "0.7"
    pass_risk: Score = "0.3"
    conditional_risk: Score = "0.5"
    max_attempts: Count = 3
    max_reworks: Count = 3
    scout_quota: Count = 12

    def is_confident(self, confidence: float) -> bool:
        return confidence >= float(self.confidence_floor)

    def accepts(self, judgement: str, risk: float, critical_issues: int) -> bool:
        """The gate. Nothing else lets a reviewed result commit."""
        if critical_issues or judgement == "FAIL":
            return False
        return risk < float(self.pass_risk if judgement == "PASS" else self.conditional_risk)
