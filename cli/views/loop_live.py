"""A loop in a terminal: what has happened, and under it what is happening."""

import time
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from .parts import dollars, new_console, text

if TYPE_CHECKING:
    from ...application.loop.progress import LoopProgress

_STYLES = {"warning": "yellow", "good": "green", "bad": "red"}


def line_of(progress: LoopProgress) -> Text:
    place = f"{progress.iteration:>2} {progress.phase:<10}"
    return Text.assemble(text(place, "dim"), _words(progress))


def _words(progress: LoopProgress) -> Text:
    return text(" ".join(progress.text.splitlines()), _STYLES.get(progress.kind, ""))


class LiveLoop:
    def __init__(self) -> None:
        self._step: LoopProgress | None = None
        self._activity = ""
        self._since = time.monotonic()
        self._spinner = Spinner("dots")
        console = new_console(stderr=True)
        self._live = Live(console=console, transient=True, get_renderable=self._render)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # The terminal may have gone overnight.
            self._live.stop()

    def update(self, progress: LoopProgress) -> None:
        with suppress(OSError):
            if progress.kind == "step":
                self._step, self._activity, self._since = progress, "", time.monotonic()
                self._live.start()
            elif progress.kind == "activity":
                self._activity = progress.text
            elif self._step is None:  # The opening lines belong to no phase.
                self._live.console.print(_words(progress), soft_wrap=True)
            else:
                clock = text(time.strftime("%H:%M "), "dim")
                self._live.console.print(clock + line_of(progress), soft_wrap=True)

    def _render(self) -> Text:
        if (step := self._step) is None:
            return Text()
        now = time.monotonic()
        words = [
            f"{step.iteration}/{step.max_iterations} {step.phase}",
            str(timedelta(seconds=int(now - self._since))),
            *([dollars(step.usd_spent)] if float(step.usd_spent) else []),
            self._activity or step.text,
        ]
        line = Text.assemble(text(self._spinner.render(now), "cyan"), " ", text(" · ".join(words)))
        line.truncate(self._live.console.width, overflow="ellipsis")
        return line
