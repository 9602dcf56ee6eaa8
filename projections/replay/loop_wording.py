"""What the terminal and the report both say about a loop."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from ...domain.wording import count_of
from ..loop_summary import LoopStanding
from .wording import dollars

LineKind = Literal["file", "added", "removed", "context"]


def loop_state(loop: LoopStanding) -> str:
    return "halted" if loop["halted"] else loop["current_phase"]


def loop_cost(loop: LoopStanding, noun: str = "agent run") -> str:
    runs, unpriced = loop["agent_runs"], loop["unpriced_runs"]
    parts = [count_of(runs, noun)]
    if runs > unpriced:
        parts.append(f"{dollars(loop['usd_spent'])} spent")
    if Decimal(loop["usd_held"]):
        parts.append(f"{dollars(loop['usd_held'])} held")
    if unpriced:
        parts.append("cost unknown" if unpriced == runs else f"{unpriced:,} with no known cost")
    return ", ".join(parts)


def diff_lines(diff: str) -> Iterator[tuple[LineKind, str]]:
    """Git's diff, without the lines of each header that only repeat the file's name."""
    in_header = False
    for line in diff.removesuffix("\n").split("\n") if diff else ():
        if line.startswith("diff --git "):
            in_header = True
            yield "file", line
        elif not (in_header and line.startswith(("index ", "--- ", "+++ "))):
            in_header = in_header and not line.startswith("@@")
            yield "added" if line[:1] == "+" else "removed" if line[:1] == "-" else "context", line
