"""A run's progress on stderr: a live line in a terminal, and plain lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from .output import tell

if TYPE_CHECKING:
    from ..application.dispatch.dispatcher import Progress
    from ..application.dispatch.recording import CallReport

OnProgress = Callable[["Progress"], None]


@contextmanager
def watching(verbose: bool) -> Iterator[OnProgress]:
    if not sys.stderr.isatty():
        yield _Log(tell, verbose)
        return
    from .views.live import LiveLine

    with LiveLine() as line:
        log = _Log(line.print_above, verbose)

        def both(progress: "Progress") -> None:
            log(progress)
            line.update(progress)

        yield both


class _Log:
    def __init__(self, write: Callable[[str], None], verbose: bool) -> None:
        self._write, self._verbose = write, verbose
        self._note: str | None = None

    def __call__(self, progress: "Progress") -> None:
        if self._verbose:
            for call in progress.calls:
                self._line(describe(call))
        if progress.note and progress.note != self._note:
            self._line(progress.note)
        self._note = progress.note

    def _line(self, text: str) -> None:
        self._write(f"{datetime.now().astimezone():%H:%M:%S} {' '.join(text.split())}")


def describe(call: "CallReport") -> str:
    job = f"job {call.job_id} {call.ref}" if call.ref else f"job {call.job_id}"
    outcome = f"{call.reason} ({call.detail[:200]})" if call.reason else "ok"
    return f"{job} {call.tier.name} {call.seconds:.1f}s {outcome} -> {call.status}"
