"""What the loop asks of an agent, and what all agents' results have in common."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from ....domain.loop.results import SHELL_CANNOT_START, AgentResult
from ....domain.loop.terms import Outcome, Role
from ..output import masked
from ..processes import Finished, Runner

TRANSCRIPT_BYTES = 1_000_000
MAX_DENIALS = 50
_LINE_CHARS = 400


@dataclass(frozen=True, slots=True)
class Call:
    role: Role
    prompt: str
    timeout: float
    checks: tuple[str, ...] = ()
    """The commands that an implementer or a fixer may run."""
    allow_shell: bool = False
    max_nanousd: int | None = None
    """Only Claude Code can stop itself at a sum, and it may overshoot by one model call."""
    on_activity: Callable[[str], None] = lambda _: None
    """Gets a masked line for each thing that the agent does, for live progress."""


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def reports_cost(self) -> bool:
        """If not, a limit in dollars cannot be kept."""

    def problem(self) -> str | None:
        """Why it cannot be run on this machine, as far as is known without running it."""

    def permissions(self, role: Role, *, allow_shell: bool) -> str:
        """What it may do, in words for the user."""

    def run(self, runner: Runner, call: Call) -> AgentResult: ...


def missing_program(program: str, package: str) -> str | None:
    if shutil.which(program):
        return None
    return f"{program} is not on PATH; install it with `npm install -g {package}`"


def settled(said: AgentResult, ran: Finished) -> AgentResult:
    """Join what an agent said with how its process ended, which has the last word."""
    outcome, detail = said.outcome, said.detail
    if ran.exit_code is None and not outcome.halts:
        outcome = Outcome.TIMED_OUT if ran.timed_out else Outcome.CANCELLED
        detail = "it ran out of time" if ran.timed_out else "it was stopped"
    elif ran.exit_code in SHELL_CANNOT_START:
        outcome = Outcome.CANNOT_START
    elif ran.exit_code and outcome is Outcome.FINISHED:
        outcome = Outcome.FAILED
    if outcome is not Outcome.FINISHED and not detail:
        detail = f"it exited with {ran.exit_code}. {ran.stderr.strip()[-300:]}"
    transcript = f"{ran.stdout}\n[stderr]\n{ran.stderr}" if ran.stderr else ran.stdout
    return said.model_copy(
        update={
            "outcome": outcome,
            "detail": one_line(detail),
            "reply": masked(said.reply)[-TRANSCRIPT_BYTES:],
            "denials": tuple(dict.fromkeys(map(one_line, said.denials[:MAX_DENIALS]))),
            "transcript": transcript,
            "exit_code": ran.exit_code,
            "milliseconds": ran.milliseconds,
        }
    )


def one_line(text: str) -> str:
    return " ".join(masked(text).split())[:_LINE_CHARS]
