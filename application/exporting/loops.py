"""The sort of line that is a completed loop."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...domain.export.completion import CompletedLoop, add_charter_fields, check, proven_fields
from ...domain.export.proof import Exhibit, Unproven
from ...domain.export.selection import Selection
from ...domain.jsontext import JsonObject
from ...domain.ledger.events import Event
from ...domain.loop.contents import Charter
from ...domain.loop.state import Loop
from ...domain.loop.terms import Phase
from ...domain.money import to_dollars
from .sort import Draft, Restated, Sort
from .source import DAMAGE, Source

_REDACTED = "redacted"


def selected(source: Source) -> list[Loop]:
    """In the order in which they completed. Naming jobs selects no loop."""
    if source.selection.jobs is not None:
        return []
    by_seq = {
        loop.completed.seq: loop
        for loop in source.state.loops.by_id.values()
        if loop.completed
        and _status(source, loop) == Phase.COMPLETE
        and source.selection.is_recent(loop.completed)
    }
    return [by_seq[seq] for seq in sorted(by_seq)]


def _status(source: Source, loop: Loop) -> str:
    if loop.stream in source.state.custody.redacted_streams:
        return _REDACTED
    return "active" if loop.is_active else str(loop.phase)


def _drafts(source: Source) -> Iterator[Draft]:
    for loop in selected(source):
        try:
            yield _draft(source, loop)
        except (*DAMAGE, Unproven):
            if source.clean:
                raise
            yield Draft(_unreadable(loop), ())


def _draft(source: Source, loop: Loop) -> Draft:
    assert loop.checked and loop.returned and loop.judged and loop.completed
    exhibit, opened = source.exhibit, source.opened
    start = opened(exhibit(loop.started.seq))
    completed = CompletedLoop(
        # The charter has the whole brief, local paths and the agents' commands.
        start=start if source.selection.with_evidence else start._replace(content=None),
        checks=opened(exhibit(loop.checked.seq)),
        verifier=exhibit(loop.returned.seq),
        verdict=opened(exhibit(loop.judged.seq)),
        completion=exhibit(loop.completed.seq),
        landing=exhibit(loop.landed.seq) if loop.landed else None,
    )
    record = proven_fields(completed)
    add_charter_fields(record, Charter.read(start.content.body if start.content else b""))
    is_unpriced = loop.unpriced_runs and not loop.spent_nanousd
    record["provenance"] |= {
        "calls": loop.agent_runs,
        "calls_without_cost": loop.unpriced_runs,
        "cost_usd": None if is_unpriced else to_dollars(loop.spent_nanousd),
    }
    return Draft(record, completed.exhibits())


def _unreadable(loop: Loop) -> JsonObject:
    known = {"loop_id": loop.id, "tree": loop.tree, "fidelity": loop.started.fidelity}
    return known | {"provenance": {}} | dict.fromkeys(("task", "checks", "questions", "verdict"))


def _restate(
    exhibits: Sequence[Exhibit[Event]], _: Sequence[Event], selection: Selection
) -> Restated:
    loop = CompletedLoop.of(exhibits)
    charter = Charter.read(loop.start.content.body) if loop.start.content else None
    check(loop, charter)
    fields = proven_fields(loop)
    if charter:
        add_charter_fields(fields, charter)
    elif selection.with_evidence:
        raise Unproven("its proof lacks the charter that the envelope promises")
    return Restated(fields, loop.completion.event.seq)


SORT = Sort(
    name="loop",
    finished=Phase.COMPLETE,
    status_counts=lambda source: Counter(
        _status(source, loop) for loop in source.state.loops.by_id.values()
    ),
    drafts=_drafts,
    rules=lambda _: (),
    restate=_restate,
)
