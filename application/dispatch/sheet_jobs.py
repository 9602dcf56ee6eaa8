"""Turn a spreadsheet and a folder of saved pages into jobs."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ...adapters.csv_table import read_sheet
from ...adapters.source_folder import Pack, SourceFolder
from ...domain import jsontext, secrets
from ...domain.dispatch import manifest
from ...domain.dispatch.contracts import RESULT_CONTRACTS
from ...domain.dispatch.manifest import Batch
from ...domain.dispatch.sheet import REF_COLUMN, ColumnError, Row, TaskTemplate
from ...domain.errors import InputError

DEFAULT_KIND = "note"


@dataclass(frozen=True)
class SheetOptions:
    task: str | None = None
    sources: Path | None = None
    kind: str | None = None
    ref: str | None = None
    skip_missing: bool = False


def read_jobs(path: Path, options: SheetOptions, kinds: Collection[str]) -> Batch:
    kind = options.kind or DEFAULT_KIND
    if problems := _option_problems(options, kind, kinds):
        raise InputError(*(f"{path}: {problem}" for problem in problems))
    return _SheetReader(path, options, kind).read()


def _option_problems(options: SheetOptions, kind: str, kinds: Collection[str]) -> list[str]:
    problems = []
    if not (options.task or "").strip():
        problems.append('a spreadsheet needs a task, as in --task "Write a note on {Name}"')
    elif secrets.holds_secret(options.task or ""):
        problems.append("--task holds what looks like a credential; remove it")
    if kind not in kinds:
        problems.append(f"--kind {kind[:60]!r} is not one of: {', '.join(sorted(kinds))}")
    elif options.sources is None and kind in RESULT_CONTRACTS:
        problems.append(f"a {kind} is written from evidence; name its folder with --sources")
    return problems


class _SheetReader:
    def __init__(self, path: Path, options: SheetOptions, kind: str) -> None:
        self._options, self._kind = options, kind
        self._task = TaskTemplate(options.task or "")
        named = [*self._task.columns, *filter(None, [options.ref])]
        self._sheet = read_sheet(path, named or [REF_COLUMN])
        self._folder = SourceFolder(options.sources) if options.sources else None
        self._batch = Batch()
        self._found_a_source = False
        self._first_use: dict[str, int] = {}
        self._positions = {
            name: self._find(name, f"--task: {{{name}}}") for name in self._task.columns
        }

    def read(self) -> Batch:
        self._check_header()
        ref_at = self._ref_position()
        if ref_at is None:
            return self._batch
        for row in self._sheet.rows:
            self._batch.give_up_if_hopeless()
            self._read_row(row, " ".join(row.cell(ref_at).split()))
        if self._folder and self._sheet.rows and not self._found_a_source:
            self._batch.problems.append(
                f"no row has a source in {self._folder.path}: each is looked for under its cell in "
                f"the column {self._sheet.columns[ref_at][:60]}; choose another with --ref COLUMN"
            )
        return self._batch

    def _find(self, column: str, asked_by: str) -> int | None:
        try:
            return self._sheet.position(column)
        except ColumnError as error:
            self._batch.problems.append(f"{asked_by[:80]} {error}")
            return None

    def _check_header(self) -> None:
        header, batch = self._sheet.header, self._batch
        for index, name in self._sheet.columns.items():
            if secrets.names_secret(name.replace(" ", "_")) or secrets.holds_secret(name):
                batch.problems.append(
                    f"row {header.number}: column {index + 1} ({name}) is named like a credential, "
                    "and the ledger keeps whole rows; remove or rename it"
                )
        if header.number > 1:
            batch.warnings.append(
                f"row {header.number} is the header; what is above it is not read"
            )
        if not self._sheet.rows:
            batch.problems.append(f"there is no row below the header (row {header.number})")

    def _ref_position(self) -> int | None:
        chosen = self._options.ref
        if not self._sheet.has(REF_COLUMN):
            return self._find(chosen, f"--ref: {chosen}") if chosen else min(self._sheet.columns)
        if chosen and chosen.lower() != REF_COLUMN:
            self._batch.warnings.append("--ref is not used, since the sheet has a ref column")
        return self._find(REF_COLUMN, "the ref column")

    def _read_row(self, row: Row, ref: str) -> None:
        batch = self._batch
        place = f'row {row.number} ("{ref}")' if manifest.is_nameable(ref) else f"row {row.number}"
        faults = self._row_faults(row, ref)
        pack = self._folder.pack(ref) if self._folder and ref else Pack()
        if pack.evidence or pack.problems:
            self._found_a_source = True
        elif self._folder and ref:
            if self._options.skip_missing and not faults:
                batch.skipped.append(ref)
                return
            faults.append(_no_source(self._folder, ref))
        if faults := faults + pack.problems:
            batch.problems += (f"{place}: {fault}" for fault in faults)
        else:
            self._add_job(row, ref, place, pack)

    def _row_faults(self, row: Row, ref: str) -> list[str]:
        faults = [
            f"the cell under {column[:60]} looks like a credential; remove it"
            for column, cell in self._sheet.pairs(row)
            if secrets.holds_secret(cell)
        ]
        if self._sheet.overflows(row):
            faults.append(
                "it has more cells than the header; name every column, and put quote marks round "
                "a cell that holds the separator"
            )
        if not ref:
            faults.append("its ref is empty; fill it in, or choose another column with --ref")
        elif (first := self._first_use.setdefault(ref, row.number)) != row.number:
            faults.append(
                f"row {first} has the same ref; change one, or choose a column with --ref"
            )
        return faults

    def _add_job(self, row: Row, ref: str, place: str, pack: Pack) -> None:
        cells = {name: row.cell(at) for name, at in self._positions.items() if at is not None}
        if empty := [f"{{{name}}}" for name, cell in cells.items() if not cell]:
            self._batch.warnings.append(f"{place}: the task has nothing for {', '.join(empty)}")
        payload = {"task": self._task.fill(cells), "evidence": pack.evidence}
        entry = {"ref": ref, "kind": self._kind, "payload": payload}
        spec = manifest.read_entry(entry, place, [self._kind], named_by_ref=False)
        if isinstance(spec, list):
            self._batch.problems += spec
        else:
            self._batch.specs.append(replace(spec, row=jsontext.canonical(self._sheet.pairs(row))))


def _no_source(folder: SourceFolder, ref: str) -> str:
    if place := folder.place_for(ref):
        return f"it has no source; put its text in {place}/, or pass --skip-missing"
    return "it has no source, and no folder can have that name; choose another column with --ref"
