"""Any program as an agent: the prompt on stdin, the reply on stdout."""

import os
from dataclasses import dataclass

from ....domain.loop.results import AgentResult
from ....domain.loop.terms import Outcome, Role
from ..processes import Runner
from .agent import TRANSCRIPT_BYTES, Call, settled


@dataclass(frozen=True, slots=True)
class CommandAgent:
    """Exit 75 (`EX_TEMPFAIL`) asks the loop to wait and try the phase again."""

    command: str
    name = "command"
    reports_cost = False

    def problem(self) -> str | None:
        return None

    def permissions(self, role: Role, *, allow_shell: bool) -> str:
        return "do whatever you can: Ralph does not confine a command"

    def run(self, runner: Runner, call: Call) -> AgentResult:
        ran = runner.run(
            ["/bin/sh", "-c", self.command],
            timeout=call.timeout,
            stdin=call.prompt,
            env={"RALPH_ROLE": call.role},
            limit=TRANSCRIPT_BYTES,
        )
        outcome = Outcome.UNAVAILABLE if ran.exit_code == os.EX_TEMPFAIL else Outcome.FINISHED
        return settled(AgentResult(outcome=outcome, reply=ran.stdout), ran)
