"""What `doctor` reports."""

from dataclasses import dataclass
from enum import StrEnum

from ..domain import secrets


class Level(StrEnum):
    OK = "ok"
    INFO = "info"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    detail: str
    next_step: str | None = None
    """What to do about it. None when all is well."""


@dataclass(frozen=True)
class Diagnosis:
    healthy: bool
    """No finding is a failure."""
    findings: list[Finding]

    @classmethod
    def of(cls, findings: list[Finding]) -> Diagnosis:
        return cls(all(finding.level is not Level.FAILURE for finding in findings), findings)


def failure(check: str, cause: object, next_step: str) -> Finding:
    detail = secrets.mask(str(cause)).encode(errors="replace").decode()
    return Finding(check, Level.FAILURE, detail, next_step)
