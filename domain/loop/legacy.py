"""A `state.json` that the original skill left: its phase aliases and validation rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ..errors import InputError
from ..jsontext import JsonObject
from .terms import Phase

_PHASES = {phase.value: phase for phase in Phase} | {
    "start": Phase.STARTING,
    "started": Phase.STARTING,
    "execute": Phase.EXECUTING,
    "execution": Phase.EXECUTING,
    "verify": Phase.VERIFYING,
    "verification": Phase.VERIFYING,
    "fix": Phase.FIXING,
    "completed": Phase.COMPLETE,
    "fail": Phase.FAILED,
    "error": Phase.FAILED,
    "cancel": Phase.CANCELLED,
}


@dataclass(frozen=True, slots=True)
class SkillState:
    """The skill's first write has only the first three keys."""

    active: bool
    current_phase: Phase
    iteration: int
    max_iterations: int | None
    task: str | None
    started_at: str | None
    completed_at: str | None


def phase_named(name: object) -> Phase | None:
    return _PHASES.get(name.strip().lower()) if isinstance(name, str) else None


def read_state(document: object, place: str) -> SkillState:
    if not isinstance(document, dict):
        raise InputError(f"{place}: it should be a JSON object")
    phase = phase_named(document.get("current_phase"))
    problems = [f"{place}: {problem}" for problem in _problems(document, phase)]
    if problems or phase is None:
        raise InputError(*problems)
    limit = document.get("max_iterations")
    return SkillState(
        active=document["active"],
        current_phase=phase,
        iteration=int(document["iteration"]),
        max_iterations=None if limit is None else int(limit),
        task=document.get("task"),
        started_at=document.get("started_at"),
        completed_at=document.get("completed_at"),
    )


def _problems(state: JsonObject, phase: Phase | None) -> Iterator[str]:
    if phase is None:
        yield f"current_phase should be one of {', '.join(Phase)}"
    if not isinstance(state.get("active"), bool):
        yield "active should be true or false"
    elif state["active"] and phase and phase.is_terminal:
        yield f"active should be false, because the phase is {phase}"
    if not _is_whole(state.get("iteration"), least=0):
        yield "iteration should be a whole number, 0 or more"
    if "max_iterations" in state and not _is_whole(state["max_iterations"], least=1):
        yield "max_iterations should be a whole number, 1 or more"
    if not isinstance(state.get("task"), str | None):
        yield "task should be text"
    for key in ("started_at", "completed_at"):
        if state.get(key) is not None and not _is_timestamp(state[key]):
            yield f"{key} should be an ISO 8601 time, like 2026-04-05T10:00:00Z"


def _is_whole(value: object, least: int) -> bool:
    if isinstance(value, float):
        return value.is_integer() and value >= least
    return type(value) is int and value >= least


def _is_timestamp(value: object) -> bool:
    try:
        return isinstance(value, str) and bool(datetime.fromisoformat(value))
    except ValueError:
        return False
