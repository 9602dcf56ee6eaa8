"""Derive each of a loop's events again from its content, and require the same event."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from ...domain.ledger.events import Event
from ...domain.ledger.violations import Violation
from ...domain.loop import events as e
from ...domain.loop import recording
from ...domain.loop.contents import AgentReport, Charter, Completion, Inspection, Judgement
from ...domain.loop.state import Loop
from ..ledger.history import History

# A charter may be megabytes long, and each check and verdict is held against it.
_charters: WeakKeyDictionary[History, tuple[str, Charter]] = WeakKeyDictionary()


def _start_holds(history: History, loop: Loop, event: e.LoopStarted) -> bool:
    return _same(event, recording.started(loop.id, _charter(history, loop), event.limits))


def _checks_hold(history: History, loop: Loop, event: e.LoopChecked) -> bool:
    charter, inspection = _charter(history, loop), Inspection.read(history.content(event.seq).body)
    ran = tuple(result.command for result in inspection.checks.results)
    is_whole = ran == charter.check_names and not inspection.checks.cancelled
    return is_whole and _same(event, recording.checked(loop, charter, inspection))


def _return_holds(history: History, loop: Loop, event: e.AgentReturned) -> bool:
    result = AgentReport.read(history.content(event.seq).body).result
    return (result.outcome, result.nanousd) == (event.outcome, event.nanousd)


def _verdict_holds(history: History, loop: Loop, event: e.LoopJudged) -> bool:
    assert loop.returned
    result = AgentReport.read(history.content(loop.returned.seq).body).result
    stored = Judgement.read(history.content(event.seq).body)
    derived, judgement = recording.judge(loop, _charter(history, loop), result)
    if event.verdict == "invalid":  # The words for why may change with a library's version.
        return derived.verdict == "invalid"
    return judgement == stored and _same(event, derived)


def _completion_holds(history: History, loop: Loop, event: e.LoopCompleted) -> bool:
    completion = Completion.read(history.content(event.seq).body)
    return (completion.uncommitted is None) != (event.commit is None)


def _charter(history: History, loop: Loop) -> Charter:
    if history not in _charters or _charters[history][0] != loop.id:
        _charters[history] = loop.id, Charter.read(history.content(loop.started.seq).body)
    return _charters[history][1]


def _same(stored: Event, derived: Event) -> bool:
    return stored.but(ran_ms=None).own_fields() == derived.own_fields()


def _rule(
    holds: Callable[[History, Loop, Any], bool], rule: str, otherwise: str
) -> Callable[[History, Any], Violation | None]:
    def check(history: History, event: e.LoopEvent) -> Violation | None:
        try:
            if holds(history, history.state.loops.by_id[event.loop], event):
                return None
            problem = otherwise
        except ValueError:
            problem = f"the content of {event.type} is not of its shape"
        return Violation(rule, event.seq, f"loop {event.loop}: {problem}")

    return check


CONTENT_CHECKS: dict[type, Callable[[History, Any], Violation | None]] = {
    e.LoopStarted: _rule(_start_holds, "loop", "the start does not match its charter"),
    e.LoopChecked: _rule(_checks_hold, "checks", "these are not the frozen checks' results"),
    e.AgentReturned: _rule(_return_holds, "loop", "the outcome or cost is not the agent's"),
    e.LoopJudged: _rule(_verdict_holds, "verdict", "the verdict is not the one in the reply"),
    e.LoopCompleted: _rule(_completion_holds, "loop", "it must have a commit or say why not"),
}
