"""What every section of a report is made from."""

from dataclasses import dataclass
from functools import cached_property

from ..auditing import Audit
from .examination import Examination
from .records import ExaminedRecords


@dataclass
class Case:
    """One snapshot. On a damaged ledger, it ends where the damage begins."""

    audit: Audit
    examination: Examination

    @cached_property
    def records(self) -> ExaminedRecords:
        return ExaminedRecords(self.examination, self.examination.sound)
