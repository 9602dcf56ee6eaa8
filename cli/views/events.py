"""`events`."""

from typing import Any

from .parts import console, table

_TELLING = (
    "ref",
    "kind",
    "tier",
    "model",
    "outcome",
    "verdict",
    "risk",
    "reason",
    "cause",
    "ending",
)


def listing(events: list[dict[str, Any]]) -> None:
    rows = (
        (
            event["seq"],
            event["at"][:19].replace("T", " "),
            event["type"],
            event["job_id"],
            " ".join(str(event[name]) for name in _TELLING if name in event) or event["actor"],
        )
        for event in events
    )
    console.print(table((">Seq", "Time (UTC)", "Event", ">Job", "Detail"), rows))
