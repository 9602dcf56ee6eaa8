"""The live line of a run: done, in flight, spend and time left."""

import time
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from ...domain.money import to_dollars
from ...domain.wording import count_of
from .parts import dollars, new_console, text

if TYPE_CHECKING:
    from ...application.dispatch.dispatcher import Progress

_UNFINISHED = ("pending", "running", "awaiting_review")
_FINISHED = ("committed", "needs_human")


class LiveLine:
    def __init__(self) -> None:
        self._latest: Progress | None = None
        self._finished_before = 0
        self._started = time.monotonic()
        console = new_console(stderr=True)
        self._live = Live(console=console, transient=True, get_renderable=self._render)

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # The terminal may have gone overnight.
            self._live.stop()

    def print_above(self, line: str) -> None:
        with suppress(OSError):
            self._live.console.print(text(line), soft_wrap=True)

    def update(self, progress: Progress) -> None:
        if self._latest is None:
            self._finished_before, self._started = _total(progress, _FINISHED), time.monotonic()
        self._latest = progress

    def _render(self) -> Table:
        line, progress = Table.grid(padding=(0, 1)), self._latest
        if progress is None:
            line.add_row(text("Verifying the ledger…", "dim"))
            return line
        done = max(_total(progress, _FINISHED) - self._finished_before, 0)
        left, used = _total(progress, _UNFINISHED), progress.used
        words = [
            f"{done:,}/{done + left:,} done",
            f"{progress.in_flight} in flight at {progress.tier.name}"
            if left
            else "waiting for jobs",
            count_of(used.calls, "call"),
        ]
        if used.calls > used.unpriced_calls:
            words.append(dollars(to_dollars(used.spent_nanousd)))
        if done and left:
            seconds = (time.monotonic() - self._started) * left / done
            words.append(f"{timedelta(seconds=round(seconds))} left")
        bar = ProgressBar(total=max(done + left, 1), completed=done, width=12)
        line.add_row(bar, text(" · ".join(words)))
        return line


def _total(progress: Progress, statuses: tuple[str, ...]) -> int:
    return sum(progress.status_counts.get(status, 0) for status in statuses)
