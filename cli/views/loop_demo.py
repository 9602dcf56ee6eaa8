"""`demo --loop`."""

import shlex
from typing import TYPE_CHECKING

from . import audit, loop
from .demo import invocation
from .loop_live import line_of
from .parts import console, heading, say, text

if TYPE_CHECKING:
    from ...application.loop.demo import LoopDemo


def story(demo: LoopDemo) -> None:
    say(text("Ralph demo", "bold"), f": the work is done and verified by {demo.agent}.")
    say("It does half of the job and says that it is done. Ralph runs the check to find out.")
    heading("The loop")
    for step in demo.steps:
        if step.kind != "step" and step.iteration:
            console.print(line_of(step))
    loop.summary(demo.loop)
    heading("The audit")
    audit.findings(demo.audit)
    heading("Explore")
    where = f"--db {shlex.quote(str(demo.ledger))} --key {shlex.quote(str(demo.key_file))}"
    for command in ("status", f"replay --loop {demo.loop['id']}", "audit"):
        say(f"  {invocation()} {command} {where}")
    say(f"  git -C {shlex.quote(str(demo.repository))} show")
