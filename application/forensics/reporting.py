"""The report: one page that says whether the ledger holds, and then what is in it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ...adapters import files
from ...adapters.report.page import Section, is_report, write_page
from ...domain.errors import InputError
from ..auditing import audited
from ..ledger.handle import Ledger, PathName
from .case import Case
from .examination import Examination
from .report_jobs import job_sections
from .report_loops import loop_sections
from .report_overview import overview_sections

# In the page's order, after the verdict. One with nothing to say gives no section.
SECTIONS: tuple[Callable[[Case], Iterable[Section]], ...] = (
    overview_sections,
    loop_sections,
    job_sections,
)


@dataclass(frozen=True)
class WrittenReport:
    path: Path
    audit_clean: bool
    summaries: list[str]
    """What the page says that it left out, because of the ledger's size."""


def write_report(ledger: Ledger, out: PathName, *, force: bool = False) -> WrittenReport:
    """It is written even when the audit fails, and then says so first."""
    path = _destination(Path(out), ledger)
    if path.exists() and not (force or (path.is_file() and is_report(path))):
        raise InputError(
            f"{path} exists, and is not an earlier report; "
            "choose another name for --out, or pass --force to replace it"
        )
    with audited(ledger) as (findings, history):
        case = Case(findings, Examination(history, findings.violations))
        sections = [section for make in SECTIONS for section in make(case)]
        # Telling a story renders its requests again, which can find what the audit does not.
        clean = findings.clean and case.examination.verification.verified
        with ledger.store.copying_to(path.parent), files.replacing(path) as file:
            write_page(
                file, findings.origin or "unknown origin", [_verdict(case, clean), *sections]
            )
    return WrittenReport(path, clean, [each.summary for each in sections if each.summary])


def _verdict(case: Case, clean: bool) -> Section:
    audit, history = case.audit, case.examination.history
    values = {
        "clean": clean,
        "audit": audit,
        "verification": case.examination.verification,
        "total": len(audit.violations) + audit.violations_not_listed,
        "sound": case.examination.sound,
        "key": history.key and str(history.key),
        "checkpoint": history.head and bytes(history.head).decode(),
    }
    return Section("audit", "Audit", "verdict.html", values)


def _destination(path: Path, ledger: Ledger) -> Path:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {path}: a report is a web page, so end its name with .html")
    if path.is_dir() or Path(os.path.realpath(path)) == ledger.path:
        raise InputError(f"--out {path} is a folder, or the ledger itself; name another file")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"--out {path}: {path.parent} is no folder that you can write to")
    return path
