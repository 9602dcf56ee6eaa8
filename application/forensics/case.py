"""What every section of a report is made from."""

from dataclasses import dataclass
from functools import cached_property

from ..auditing import Audit
from .examination import Examination
from .records import AuditedRecords, ExaminedRecords, Records


@dataclass
class Case:
    """One snapshot. On a damaged ledger, it ends where the damage begins."""

    audit: Audit
    examination: Examination

    @cached_property
    def records(self) -> Records:
        if self.audit.clean:
            return AuditedRecords(self.examination)
        return ExaminedRecords(self.examination, self.examination.sound)
