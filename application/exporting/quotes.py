"""Find each result's quotes in the sources that the export proves, by the rule of a commit."""

from collections.abc import Callable, Iterator, Sequence

from ...domain.dispatch import replies
from ...domain.dispatch.calls import Rejected
from ...domain.dispatch.messages import Dependency
from ...domain.export.proof import Unproven
from .sort import Restated

Reread = Callable[[], Restated]


class Quotes:
    """A dependency may come later in the file, so no source is kept: its line is read again."""

    def __init__(self) -> None:
        self.checked = 0
        self.not_checked = 0
        self._lines: dict[int, Reread] = {}
        self._waiting: list[int] = []

    def admit(self, line: Restated, reread: Reread) -> None:
        if line.payload is None:
            self.not_checked += len(_citations(line))
            return
        self._lines[line.fields["job_id"]] = reread
        try:
            self._check(line, ())
        except Unproven:
            if not _rests_on(line):
                raise
            self._waiting.append(line.fields["job_id"])

    def faults_with_dependencies(self) -> Iterator[str]:
        """Once every line is in: for the results that quote more than their own sources."""
        for job_id in self._waiting:
            line = self._lines[job_id]()
            upstream = [self._lines[each]() for each in _rests_on(line) if each in self._lines]
            try:
                self._check(line, [*map(_as_dependency, upstream)])
            except Unproven as fault:
                if len(upstream) == len(_rests_on(line)):
                    yield f"job {job_id}: {fault}"
                self.not_checked += len(_citations(line))

    def _check(self, line: Restated, upstream: Sequence[Dependency]) -> None:
        cited = _citations(line)
        try:
            replies.check_quotes(cited, line.payload or {}, upstream)
        except Rejected as rejected:
            raise Unproven(str(rejected).removesuffix("; copy a passage word for word")) from None
        self.checked += len(cited)


def _citations(line: Restated) -> list[replies.Citation]:
    return [*replies.citations(line.fields.get("result"))]


def _rests_on(line: Restated) -> Sequence[int]:
    dependencies: Sequence[int] = line.fields["provenance"]["dependencies"]
    return dependencies


def _as_dependency(line: Restated) -> Dependency:
    job, ref, kind, result = (line.fields[name] for name in ("job_id", "ref", "kind", "result"))
    return Dependency(job, ref, kind, lambda: line.payload or {}, {"RESULT": result})
