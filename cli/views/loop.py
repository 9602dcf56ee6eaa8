"""`loop`, `cancel`, and the loop in `status`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich.text import Text

from ...domain.wording import some_of
from ...projections.replay.loop_wording import loop_cost
from ...projections.replay.wording import moment
from .parts import console, dollars, facts, say, table, text

if TYPE_CHECKING:
    from ...application.loop.running import LoopSummary
    from ...application.loop.viewing import LoopStatus

_STYLES = {"complete": "green", "failed": "red", "cancelled": "yellow", "halted": "yellow"}
_TASK_CHARS = 200


def summary(loop: LoopSummary) -> None:
    console.print()
    console.print(
        facts([*_facts(loop), ("Changed", _files(loop["changed"])), ("Out", loop["out"])])
    )
    if loop["disturbed"]:
        say(text(f"\nYour uncommitted work was changed in {_files(loop['disturbed'])}.", "yellow"))
    if loop["disturbed"] or (loop["changed"] and loop["current_phase"] in ("failed", "cancelled")):
        undo = "To bring back your files as they were at the start: "
        console.print(text(undo + loop["restore_command"]), soft_wrap=True)


def status(loop: LoopStatus) -> None:
    console.print(facts(_facts(loop)))
    if entries := loop["progress"]:
        console.print()
        rows = ((e["iteration"], _verdict(e["verdict"]), e["summary"]) for e in entries)
        console.print(table((">Iteration", "Verdict", "Summary"), rows))


def skill_state(state: Mapping[str, Any]) -> None:
    rows: list[tuple[str, object]] = [("Loop", f"from {state['path']}, which nothing vouches for")]
    if state["problems"]:
        rows.append(("Invalid", text("\n".join(state["problems"]), "red")))
    else:
        limit = f" of {state['max_iterations']}" if state["max_iterations"] else ""
        phase = f"{state['current_phase']}, iteration {state['iteration']}{limit}"
        rows += [("Task", _task(state["task"])), ("Phase", phase), ("Started", state["started_at"])]
    console.print(facts(rows))


def state_text(state: str) -> Text:
    return text(state, _STYLES.get(state, "cyan"))


def _facts(loop: LoopStatus) -> list[tuple[str, object]]:
    phase = state_text(loop["current_phase"])
    process = f", {loop['process']}" if loop["active"] else ""
    where = f", iteration {loop['iteration']} of {loop['max_iterations']}{process}"
    ended = f" to {moment(loop['completed_at'])}" if loop["completed_at"] else ""
    return [
        ("Loop", f"{loop['id']} in {loop['root']}" if loop["root"] else f"{loop['id']}, redacted"),
        ("Task", _task(loop["task"])),
        ("Phase", Text.assemble(phase, where)),
        ("Reason", loop["reason"]),
        ("Fidelity", text("reduced", "yellow") if loop["fidelity"] == "reduced" else None),
        ("Ran" if ended else "Started", moment(loop["started_at"]) + ended),
        ("Agents", _agents(loop)),
        ("Commit", loop["commit"] or (loop["uncommitted"] and f"none: {loop['uncommitted']}")),
        ("Next", _next(loop)),
    ]


def _next(loop: LoopStatus) -> str | None:
    if loop["must_land"]:
        return "ralph loop --resume, to move the branch"
    if loop["process"] in ("halted", "crashed"):
        return "ralph loop --resume, or ralph cancel"
    if loop["current_phase"] == "failed" and loop["agent_runs"]:
        return f"ralph replay --loop {loop['id']}, to see what was tried"
    return None


def _agents(loop: LoopStatus) -> str:
    limit = f"; limit {dollars(loop['max_usd'])}" if loop["max_usd"] else ""
    return loop_cost(loop, "run") + limit


def _task(task: str | None) -> str | None:
    line = " ".join((task or "").split())
    return line[:_TASK_CHARS] + "…" * (len(line) > _TASK_CHARS) or None


def _verdict(verdict: str) -> Text:
    return text(verdict, "green" if verdict == "pass" else "red")


def _files(paths: list[str]) -> str:
    return some_of(paths, len(paths)) or "nothing"
