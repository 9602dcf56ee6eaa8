"""`demo`."""

import os
import shlex
import shutil
import sys
from typing import TYPE_CHECKING

from rich.text import Text

from . import audit, export, jobs
from .parts import console, heading, say, table, text

if TYPE_CHECKING:
    from ...application.demo import Demo
    from ...application.dispatch.recording import CallReport

_SHOWN = 40


def story(demo: Demo) -> None:
    say(text("Ralph demo", "bold"), ": no model is called. Simple rules stand in for one:")
    say(" and ".join(demo.models), ".")
    heading("The run")
    rows = ((call.job_id, call.ref, call.tier.name, _outcome(call)) for call in demo.calls[:_SHOWN])
    console.print(table((">Job", "Ref", "Tier", "What happened"), rows))
    heading("The jobs")
    jobs.listing(demo.jobs[:_SHOWN])
    heading("The audit")
    audit.findings(demo.audit)
    if shown := demo.sample:
        mark = "reviewed" if shown["reviewed"] else "not reviewed"
        title = f"One of the committed results: {shown['ref']}, {mark}"
        jobs.section(title, shown["result"].get("markdown") or shown["result"])
    heading("The export, checked as an outsider would: with the public key and no ledger")
    export.verification(demo.verification)
    heading("Explore")
    key = f"--key {shlex.quote(str(demo.key_file))}"
    where = f"--db {shlex.quote(str(demo.ledger))} {key}"
    report = f"report --out {shlex.quote(str(demo.ledger.with_name('report.html')))}"
    last = demo.jobs[-1].ref if demo.jobs else None
    for command in ("status", last and f"replay --job {shlex.quote(last)}", report, "audit"):
        if command:
            say(f"  {invocation()} {command} {where}")
    say(f"  {invocation()} verify {shlex.quote(str(demo.export.out))} {key}")
    page = demo.export.out.with_suffix(".html")
    say(text(f"  To read the results, open {page} in a browser.", "dim"))


def invocation() -> str:
    """After `make demo` the command is in .venv, and not on the path."""
    nearby = os.path.relpath(sys.argv[0])
    return "ralph" if shutil.which("ralph") else shlex.quote(min(sys.argv[0], nearby, key=len))


def _outcome(call: CallReport) -> Text:
    if call.status == "committed":
        by_critic = call.tier.name == "T3"
        return text("the critic accepted it" if by_critic else "committed, not reviewed", "green")
    if call.status == "awaiting_review":
        return text(call.reason or "drafted, and sent to the critic", "cyan")
    if call.status == "superseded":
        return text("the critic sent it back for rework", "yellow")
    if call.status == "needs_human":
        return text("parked for a person", "yellow")
    return text(f"{call.reason or 'low confidence'}, so it goes to T2")
