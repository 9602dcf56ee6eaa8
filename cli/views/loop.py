"""`loop`, `cancel`, and the loop in `status`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich.text import Text

from ...domain.wording import count_of, some_of
from .parts import console, dollars, facts, say, table, text

if TYPE_CHECKING:
    from ...application.loop.running import LoopSummary
    from ...application.loop.viewing import LoopStatus

_STYLES = {"complete": "green", "failed": "red", "cancelled": "yellow"}
_TASK_CHARS = 200


def summary(loop: "LoopSummary") -> None:
    console.print()
    console.print(
        facts([*_facts(loop), ("Changed", _files(loop["changed"])), ("Out", loop["out"])])
    )
    if loop["disturbed"]:
        say(text(f"\nYour uncommitted work was changed in {_files(loop['disturbed'])}.", "yellow"))
        say("To bring back every file as it was at the start: ", loop["restore_command"])


def status(loop: "LoopStatus") -> None:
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


def _facts(loop: "LoopStatus") -> list[tuple[str, object]]:
    phase = text(loop["current_phase"], _STYLES.get(loop["current_phase"], "cyan"))
    process = f", {loop['process']}" if loop["active"] else ""
    where = f", iteration {loop['iteration']} of {loop['max_iterations']}{process}"
    is_stopped = loop["process"] in ("halted", "crashed")
    step = "ralph loop --resume, or ralph cancel" if is_stopped else None
    return [
        ("Loop", f"{loop['id']} in {loop['root']}" if loop["root"] else f"{loop['id']}, redacted"),
        ("Task", _task(loop["task"])),
        ("Phase", Text.assemble(phase, where)),
        ("Reason", loop["reason"]),
        ("Fidelity", text("reduced", "yellow") if loop["fidelity"] == "reduced" else None),
        ("Agents", _agents(loop)),
        ("Commit", loop["commit"] or (loop["uncommitted"] and f"none: {loop['uncommitted']}")),
        ("Next", "ralph loop --resume, to move the branch" if loop["must_land"] else step),
    ]


def _agents(loop: "LoopStatus") -> str:
    parts = [count_of(loop["agent_runs"], "run")]
    if loop["agent_runs"] == loop["unpriced_runs"] and not loop["max_usd"]:
        return parts[0] + ", cost unknown" * bool(loop["agent_runs"])
    if loop["agent_runs"] > loop["unpriced_runs"]:
        parts.append(f"{dollars(loop['usd_spent'])} spent")
    if float(loop["usd_held"]):
        parts.append(f"{dollars(loop['usd_held'])} held")
    if loop["unpriced_runs"]:
        parts.append(f"{loop['unpriced_runs']:,} with no known cost")
    return ", ".join(parts) + (f"; limit {dollars(loop['max_usd'])}" if loop["max_usd"] else "")


def _task(task: str | None) -> str | None:
    line = " ".join((task or "").split())
    return line[:_TASK_CHARS] + "…" * (len(line) > _TASK_CHARS) or None


def _verdict(verdict: str) -> Text:
    return text(verdict, "green" if verdict == "pass" else "red")


def _files(paths: list[str]) -> str:
    return some_of(paths, len(paths)) or "nothing"
