"""The report's loops, newest first, and the story behind each."""

from collections.abc import Iterator
from itertools import islice

import orjson

from ...adapters.report.page import Section
from ...projections.replay.loop_story import LoopStory, abridge
from .case import Case
from .loop_storyteller import LoopStoryteller

MAX_LOOPS = 100
MAX_LOOP_BYTES = 10_000_000
_LINES_OF_A_DIFF = 200
_OTHER_LINES = 20


def loop_sections(case: Case) -> Iterator[Section]:
    if total := len(case.examination.state.loops.by_id):
        stories = list(_stories(case))
        summary = _summary(total, len(stories))
        yield Section("loops", "Loops", "loops.html", {"stories": stories}, summary)


def _stories(case: Case) -> Iterator[LoopStory]:
    room = MAX_LOOP_BYTES
    for loop_id in islice(reversed(case.examination.state.loops.by_id), MAX_LOOPS):
        story = LoopStoryteller(case.records, loop_id).story()
        for step in (step for iteration in story["iterations"] for step in iteration.steps):
            abridge(step, _LINES_OF_A_DIFF, _OTHER_LINES)
        yield story
        room -= len(orjson.dumps(story))
        if room < 0:
            return


def _summary(total: int, shown: int) -> str | None:
    if shown == total:
        return None
    return (
        f"Of {total:,} loops, only the newest {shown:,} can be shown. A report holds at most "
        f"{MAX_LOOPS:,}, in about {MAX_LOOP_BYTES // 10**6} MB. "
        "For any other, run: ralph replay --loop ID"
    )
