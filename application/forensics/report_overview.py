"""The report's totals, and its charts of spend and outcomes."""

from collections.abc import Iterator

from ...adapters.report.chart import Chart, chart
from ...adapters.report.page import Section
from ...domain.dispatch.terms import Status
from ...projections.replay.progress import IDLE_MS, Progress, Sample
from ...projections.replay.wording import usd
from .case import Case


def overview_sections(case: Case) -> Iterator[Section]:
    examination = case.examination
    campaign = examination.state.campaign
    if not campaign.jobs:
        return
    progress = Progress(examination.sound_events(), examination.sound)
    points = progress.samples
    committed = (job for job in campaign.jobs.values() if job.status is Status.COMMITTED)
    values = {
        "counts": campaign.status_counts(),
        "reviewed": sum(job.verdict is not None for job in committed),
        "account": campaign.account,
        "escalations": examination.state.calls.escalations,
        "models": list(progress.calls_by_model),
        "points": points,
        "charts": [_spend(points), _outcomes(points)] if points else [],
        "idle_ms": IDLE_MS,
    }
    yield Section("overview", "Overview", "overview.html", values)


def _spend(points: list[Sample]) -> Chart:
    times = [point.working_ms for point in points]
    if points[-1].spent_nanousd:
        spent = [point.spent_nanousd for point in points]
        return chart("Spend", times, [("spent", "spend", spent)], usd)
    calls = [point.calls for point in points]
    return chart("Spend, in calls", times, [("calls", "spend", calls)])


def _outcomes(points: list[Sample]) -> Chart:
    series = [
        ("committed", "good", [point.committed for point in points]),
        ("parked", "setback", [point.needs_human for point in points]),
    ]
    return chart("Outcomes", [point.working_ms for point in points], series)
