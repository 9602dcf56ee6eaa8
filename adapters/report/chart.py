"""The geometry of a step chart, in a box of 1000 by 100 that the page stretches to fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

WIDTH, HEIGHT = 1000, 100
_MOST_GRID_STEPS = 4


@dataclass(frozen=True)
class Line:
    name: str
    tone: str
    path: str
    last: str


@dataclass(frozen=True)
class Chart:
    title: str
    lines: list[Line]
    ticks: list[str]
    """Evenly spaced, from the top down to zero."""


def chart(
    title: str,
    times: Sequence[int],
    series: Sequence[tuple[str, str, Sequence[int]]],
    label: Callable[[int], str] = "{:,}".format,
) -> Chart:
    """Each of `series` is a name, a tone, and a value for each of the rising `times`."""
    ticks = _ticks(max(max(values) for *_, values in series))
    # The last value holds for a little, or its step would be lost in the edge.
    across = [round(time / (times[-1] or 1) * WIDTH * 0.98) for time in times]
    lines = [
        Line(name, tone, _steps(across, values, ticks[-1]), label(values[-1]))
        for name, tone, values in series
    ]
    return Chart(title, lines, [label(tick) for tick in reversed(ticks)])


def _ticks(highest: int) -> range:
    round_steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in round_steps if step * _MOST_GRID_STEPS >= highest)
    return range(0, max(highest, 1) + step, step)


def _steps(across: Sequence[int], values: Sequence[int], top: int) -> str:
    heights = {x: HEIGHT - value / top * HEIGHT for x, value in zip(across, values, strict=True)}
    return f"M0 {HEIGHT}{''.join(f'H{x}V{y:.1f}' for x, y in heights.items())}H{WIDTH}"
