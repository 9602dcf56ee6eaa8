"""A run's progress on stderr: a live line in a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from .output import tell

if TYPE_CHECKING:
    from ..application.dispatch.dispatcher import Progress
    from ..application.dispatch.recording import CallReport

OnProgress = Callable[["Progress"], None]
_NEWS_AGAIN_SECONDS = 60


@contextmanager
def watching(verbose: bool) -> Iterator[OnProgress]:
    if not sys.stderr.isatty():
        yield _Log(tell, verbose)
        return
    from .views.live import LiveLine

    with LiveLine() as line:
        log = _Log(line.print_above, verbose)

        def both(progress: Progress) -> None:
            log(progress)
            line.update(progress)

        yield both


class _Log:
    def __init__(self, write: Callable[[str], None], verbose: bool) -> None:
        self._write, self._verbose = write, verbose
        self._note: str | None = None
        self._noted_at = 0.0

    def __call__(self, progress: Progress) -> None:
        if self._verbose:
            for call in progress.calls:
                self._line(describe(call))
        # A run that is fed by another host falls idle again after every few jobs.
        if progress.note:
            now = time.monotonic()
            if progress.note != self._note or now - self._noted_at > _NEWS_AGAIN_SECONDS:
                self._line(progress.note)
            self._note, self._noted_at = progress.note, now

    def _line(self, text: str) -> None:
        self._write(f"{datetime.now().astimezone():%H:%M:%S} {' '.join(text.split())}")


def describe(call: CallReport) -> str:
    job = f"job {call.job_id} {call.ref}" if call.ref else f"job {call.job_id}"
    outcome = f"{call.reason} ({call.detail[:200]})" if call.reason else "ok"
    return f"{job} {call.tier.name} {call.seconds:.1f}s {outcome} -> {call.status}"
