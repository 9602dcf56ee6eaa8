"""The checks that many transitions share."""

from ...ledger.events import Event
from ...ledger.violations import IllegalEvent
from ..campaign import Campaign
from ..events import JobEvent
from ..job import Job, Step


def job_of(campaign: Campaign, event: JobEvent, *after: Step) -> Job:
    """The job that an event is about, which must be at one of the steps `after`, if given."""
    job = campaign.jobs.get(event.job)
    if job is None:
        raise IllegalEvent("transition", f"{event.type} names a job that was never enqueued")
    if after and job.step not in after:
        raise out_of_turn(job, event)
    return job


def out_of_turn(job: Job, event: Event) -> IllegalEvent:
    state = f"{job.status} ({job.step.name.lower()})"
    return IllegalEvent("transition", f"{event.type} cannot happen to a job that is {state}")


def require_content(event: Event) -> None:
    if event.content is None:
        raise IllegalEvent("transition", f"{event.type} names no content")
