"""`jobs` and `show`."""

from typing import TYPE_CHECKING, Any

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from .parts import console, facts, heading, say, status_text, table, text

if TYPE_CHECKING:
    from ...application.dispatch.inspection import JobDetail, JobSummary

_EXCERPT_CHARS = 300


def listing(jobs: list[JobSummary], limit: int | None = None) -> None:
    if not jobs:
        say("No jobs.")
        return
    rows = (
        (job.id, job.ref, job.kind, status_text(job.status), job.tier[:2], job.reason)
        for job in jobs
    )
    console.print(table((">Id", "Ref", "Kind", "Status", "Tier", "Reason"), rows))
    if len(jobs) == limit:
        say(text(f"For the next page, add --after {jobs[-1].id}", "dim"))


def detail(job: JobDetail) -> None:
    status = status_text(job.status)
    if job.status == "committed":
        status.append(", reviewed" if job.reviewed else ", not reviewed")
    if job.redacted:
        status.append(", redacted")
    rows = [
        ("Job", f"{job.id} {job.ref or ''}"),
        ("Kind", f"{job.kind}, at {job.tier}, {job.attempts} attempts used"),
        ("Status", status),
        ("Reason", ": ".join(filter(None, (job.reason, job.explanation))) or None),
        (
            "Lineage",
            f"generation {job.generation} of job {job.root_id}" if job.generation else None,
        ),
        ("Replaced by", job.replaced_by and f"job {job.replaced_by}"),
        ("Depends on", ", ".join(map(str, job.depends_on)) or None),
        ("Task", job.payload.get("task")),
    ]
    console.print(facts(rows))
    evidence = {
        item["source_id"]: f"{item['url']}\n{_shortened(item['excerpt'])}"
        for item in job.payload.get("evidence") or ()
    }
    result_title = "Result" if job.status == "committed" else "Draft, not approved for use"
    section("Evidence", evidence)
    section("What it was told to put right", job.retry_brief)
    section(f"{result_title} (confidence {job.confidence})", job.result)
    section("Imported result, not checked", job.imported_result)
    section("The critic's verdict", job.critic_review)
    if job.status == "needs_human" and job.critic_review is None:
        section("Last reply", job.last_reply)
    if job.status == "needs_human":
        _next_steps(f"id:{job.id}", has_draft=job.result is not None)


def _next_steps(job: str, has_draft: bool) -> None:
    edit = f"ralph show {job} --draft > draft.json, edit that, then\n" if has_draft else ""
    heading("What you can do")
    steps = [
        ("  Try again", f'ralph review retry {job} --note "what to do differently"'),
        ("  Correct it", f"{edit}ralph review revise {job} --result draft.json"),
        ("  Drop it", f"ralph review withdraw {job}"),
    ]
    console.print(facts(steps))


def section(title: str, document: object) -> None:
    if document:
        heading(title)
        console.print(Padding(outline(document), (0, 0, 0, 2), expand=False))


def outline(node: Any) -> Table | Text:
    """Any JSON value, as indented prose."""
    if isinstance(node, dict) and {"statement", "quote", "source_url"} <= node.keys():
        source = text(f"\n“{node['quote']}”\n{node['source_url']}", "dim")
        return Text.assemble(text(node["statement"]), source)
    if isinstance(node, dict):
        return facts((name, outline(member)) for name, member in node.items() if member != [])
    if isinstance(node, list):
        return facts(("•", outline(item)) for item in node)
    return text(node)


def _shortened(excerpt: str) -> str:
    return excerpt if len(excerpt) <= _EXCERPT_CHARS else f"{excerpt[:_EXCERPT_CHARS]}…"
