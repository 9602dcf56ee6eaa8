"""`state.json` and `progress.json`, with the keys of the specification."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ..domain.jsontext import JsonObject

_STATE_KEYS = (
    *("active", "current_phase", "iteration", "max_iterations"),
    *("started_at", "completed_at", "fidelity", "id"),
)


class ProgressEntry(TypedDict):
    iteration: int
    phase: str
    verdict: str
    summary: str
    timestamp: str
    acceptance_criteria_status: dict[str, str]
    boundary_violations: list[str]
    source_brief_spec: str | None
    source_plan: str | None


def state_document(standing: Mapping[str, Any], task: str) -> JsonObject:
    return {key: standing[key] for key in _STATE_KEYS} | {"task": task}


def progress_document(entries: Sequence[ProgressEntry]) -> JsonObject:
    return {"schema_version": 2, "entries": entries}


def progress_entry(
    event: Mapping[str, Any], content: JsonObject, brief: JsonObject
) -> ProgressEntry:
    """For checks that failed, or for a verdict. All three are as they are stored."""
    unjudged = {item["id"]: "unknown" for item in brief["items"] if item["kind"] == "AC"}
    protected = [f"protected path changed: {path}" for path in content.get("protected", ())]
    judgement = content.get("standing") or content
    return {
        "iteration": event["iteration"],
        "phase": "verifying",
        "verdict": event.get("verdict", "fail"),
        "summary": content["summary"],
        "timestamp": event["at"],
        "acceptance_criteria_status": judgement.get("criteria", unjudged),
        "boundary_violations": judgement.get("violations", protected),
        "source_brief_spec": brief["spec"] and brief["spec"]["path"],
        "source_plan": brief["plan"] and brief["plan"]["path"],
    }
