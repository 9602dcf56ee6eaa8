"""Which results were made from one that no longer stands."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..dispatch.campaign import Campaign
from ..dispatch.job import Job
from ..dispatch.terms import Status

MAX_NAMED = 10


class Lost(NamedTuple):
    job: Job
    fate: str
    """`withdrawn`, `redacted`, or `superseded` if it has since been given a fresh start."""


def lost_ground(campaign: Campaign, is_redacted: Callable[[int], bool]) -> dict[int, list[Lost]]:
    """By job id, at any depth. No job is passed more than `MAX_NAMED` times, so time is linear."""
    built_on = defaultdict(list)
    for job in campaign.jobs.values():
        for upstream in _grounds(campaign, job):
            built_on[upstream].append(job.id)
    found: dict[int, list[Lost]] = {}
    for job in (campaign.jobs[job_id] for job_id in sorted(built_on)):
        if job.status not in (Status.WITHDRAWN, Status.SUPERSEDED):
            continue
        lost = Lost(job, "redacted" if is_redacted(job.id) else job.status.value)
        frontier = [*built_on[job.id]]
        while frontier:
            named = found.setdefault(reached := frontier.pop(), [])
            if len(named) < MAX_NAMED and not (named and named[-1] is lost):
                named.append(lost)
                frontier += built_on.get(reached, ())
    return found


def in_words(lost: Sequence[Lost]) -> str:
    return "rests on " + ", ".join(f"{each.fate} {title(each.job)}" for each in lost)


def title(job: Job) -> str:
    return job.ref or f"job {job.id}"


def _grounds(campaign: Campaign, job: Job) -> Iterable[int]:
    """The very generations that it read, which a later retry of their lineage does not mend."""
    if job.rests_on is not None:
        return job.rests_on
    return (upstream.id for upstream in campaign.dependencies(job))
