"""`run`, `stop` and `resume`."""

from typing import TYPE_CHECKING, Any

from ...domain.wording import count_of
from .parts import console, facts, say, status_line, text
from .status import spend, suggest_review

if TYPE_CHECKING:
    from ...application.dispatch.running import RunSummary

_NEXT = {
    "stop file": "ralph resume, then run again",
    "persistent campaign": "raise it with ralph budget, then run again",
    "run ": "run again to go on",
}


def summary(run: RunSummary) -> None:
    total = run.campaign_budget
    own = spend(run.usd_spent, run.usd_held, run.unpriced_calls)
    all_runs = spend(total["usd_spent"], total["usd_held"], total["unpriced_calls"])
    hint = next((step for start, step in _NEXT.items() if run.stop_reason.startswith(start)), None)
    if run.stop_reason.startswith("run ") and not run.calls_used:
        hint = "raise that cap: it leaves no room for one job"
    reason = "halted" if run.ending == "halted" else run.stop_reason
    if reason.startswith("queue drained"):  # The next line counts the parked jobs.
        reason = "queue drained"
    rows = [
        ("Ended", text(reason, "yellow" if run.work_left else "green")),
        ("Jobs", status_line(run.status_counts)),
        ("This run", f"{count_of(run.calls_used, 'call')}, {own}"),
        ("Campaign", f"{count_of(total['calls_reserved'], 'call')}, {all_runs}"),
        ("Next", hint if run.work_left else None),
    ]
    console.print(facts(rows))
    suggest_review(run.status_counts)


def stopped(state: dict[str, Any]) -> None:
    if state["stopped"]:
        say("Stop requested: no new call is made while ", state["stop_file"], " exists.")
    else:
        say("No stop is requested. `ralph run` starts the work again.")
