"""The report's parked work, its table of jobs, and the story behind each row."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import orjson

from ...adapters.report.page import Section
from ...domain.dispatch.campaign import Campaign
from ...domain.dispatch.events import CallFinished, CallReserved
from ...domain.dispatch.job import Job
from ...domain.dispatch.terms import Status
from ...projections.replay.quotes import without_claims
from ...projections.replay.story import Absence, Relative, Story
from ..dispatch.cases import read_json
from .case import Case
from .records import attempt
from .storyteller import Storyteller

MAX_ROWS = 10_000
MAX_STORIES = 1_000
MAX_STORY_BYTES = 20_000_000
MAX_PARKED_LISTED = 50
_TASK_CHARS = 140


@dataclass
class JobLine:
    """A lineage, by its newest job."""

    job: Job
    task: str
    calls: int = 0
    nanousd: int = 0


@dataclass(frozen=True)
class Detail:
    story: Story
    root: int
    rest_of_result: object
    dependents: list[Relative]


def job_sections(case: Case) -> Iterator[Section]:
    campaign = case.examination.state.campaign
    current = [campaign.newest(job.id) for job in campaign.jobs.values() if job.id == job.root]
    if not current:
        return
    parked = [job for job in current if job.status is Status.NEEDS_HUMAN]
    chosen = _most_telling(current, parked)
    details = {detail.root: detail for detail in _details(case, chosen)}
    links = {job.id: f"job-{job.root}" for job in campaign.jobs.values() if job.root in details}
    if parked:
        listed = [details[job.root].story for job in parked if job.root in details]
        reasons = Counter(job.reason for job in parked).most_common()
        values = {"stories": listed[:MAX_PARKED_LISTED], "reasons": reasons, "total": len(parked)}
        yield Section("parked", "Parked", "parked.html", values | {"links": links})
    lines = _lines(case, sorted(chosen, key=lambda job: job.root))
    table = {"lines": lines, "details": sorted(details.items()), "links": links}
    summary = _summary(len(current), len(lines), len(details))
    yield Section("jobs", "Jobs", "jobs.html", table, summary)


def _most_telling(current: list[Job], parked: list[Job]) -> list[Job]:
    """Trouble comes first, but never crowds out all the ordinary work."""
    share = MAX_STORIES // 3
    troubled = (job for job in current if job.generation or job.status is Status.WITHDRAWN)
    chosen: dict[int, Job] = {}
    for job in chain(parked[:share], islice(troubled, share), current):
        if len(chosen) < MAX_ROWS:
            chosen[job.id] = job
    return list(chosen.values())


def _details(case: Case, jobs: list[Job]) -> Iterator[Detail]:
    storyteller, room = Storyteller(case.records), MAX_STORY_BYTES
    for job in jobs[:MAX_STORIES]:
        story = storyteller.story(job.id)
        for step in chain.from_iterable(generation.steps for generation in story.generations):
            step.request = step.reply = None  # They repeat the evidence, many times over.
        room -= len(orjson.dumps(story))
        if room < 0:
            return
        rest = without_claims(story.generations[-1].result)
        yield Detail(story, job.root, rest, _dependents(case.examination.state.campaign, job))


def _dependents(campaign: Campaign, job: Job) -> list[Relative]:
    return [Relative(down.id, down.ref, down.status) for down in campaign.dependents(job)]


def _lines(case: Case, jobs: list[Job]) -> list[JobLine]:
    lines = {job.root: JobLine(job, _task(case, job)) for job in jobs}
    all_jobs = case.examination.state.campaign.jobs
    for event in case.examination.sound_events():
        if isinstance(event, CallReserved | CallFinished) and (
            line := lines.get(all_jobs[event.job].root)
        ):
            if isinstance(event, CallReserved):
                line.calls += 1
            else:
                line.nanousd += event.nanousd or 0
    return list(lines.values())


def _task(case: Case, job: Job) -> str:
    def read() -> str:
        return str(read_json(case.examination.history.content, job.payload).get("task") or "")

    task = attempt(read, job.payload, case.examination.verification)
    if isinstance(task, Absence):
        return f"({task})"
    return task if len(task) <= _TASK_CHARS else f"{task[:_TASK_CHARS]}…"


def _summary(total: int, rows: int, stories: int) -> str | None:
    if stories == total:
        return None
    table = "lists them all" if rows == total else f"lists {rows:,} of them"
    return (
        f"This is a summary of {total:,} jobs. The table {table}, and {stories:,} open in full, "
        f"with parked and reworked ones chosen first. A report holds at most {MAX_ROWS:,} rows, "
        f"and {MAX_STORIES:,} stories in {MAX_STORY_BYTES // 10**6} MB. "
        "For any other job, run: ralph replay --job REF"
    )
