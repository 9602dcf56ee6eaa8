"""A loop's progress on stderr: plain lines in a log, and under them a live one in a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from .output import tell

if TYPE_CHECKING:
    from ..application.loop.progress import LoopProgress, OnProgress


@contextmanager
def watching() -> Iterator[OnProgress]:
    if sys.stderr.isatty():
        from .views.loop_live import LiveLoop

        with LiveLoop() as live:
            yield live.update
    else:
        yield _log


def _log(progress: LoopProgress) -> None:
    place = f"[{progress.iteration}/{progress.max_iterations} {progress.phase}]"
    warning = "warning: " * (progress.kind == "warning")
    words = " ".join(progress.text.splitlines())
    tell(f"{datetime.now().astimezone():%H:%M:%S} {place} {warning}{words}")
