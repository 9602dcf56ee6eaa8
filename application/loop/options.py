"""What a loop is asked to do, checked before anything is changed."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from ...adapters.loop.output import masked
from ...adapters.workspace import CONFIG_NAME
from ...domain.errors import InputError
from ...domain.loop.contents import AgentChoice
from ...domain.loop.events import LoopLimits
from ..sections import Nanousd, Seconds, Section, Word
from .agents import agent_of

DEFAULT_ITERATIONS = 50
DEFAULT_WALL_SECONDS = 28_800.0
DEFAULT_TIMEOUT = 1_800.0
MAX_TASK_CHARS = 50_000
# An iteration is at least two runs. A third each leaves the verifier its share after a fix.
_PHASES_IN_BUDGET = 3

Command = Annotated[str, Field(max_length=20_000)]
Cli = Literal["claude", "codex"]


class LoopOptions(Section):
    task: Annotated[str, Field(max_length=MAX_TASK_CHARS)]
    checks: Annotated[tuple[Command, ...], Field(max_length=100)]
    protect: Annotated[tuple[Command, ...], Field(max_length=1_000)]
    agent: Cli | None
    agent_cmd: Command | None
    model: Word | None
    verifier: Cli | None
    verifier_cmd: Command | None
    verifier_model: Word | None
    allow_shell: bool
    commit: bool
    max_iterations: Annotated[int, Field(ge=1, le=100_000)] | None
    max_wall_seconds: Seconds | None
    timeout: Seconds | None
    max_usd: Annotated[Nanousd, Field(gt=0)] | None
    phase_usd: Annotated[Nanousd, Field(gt=0)] | None

    def require_sense(self) -> None:
        if not self.task.strip():
            raise InputError('say what to do, as in: ralph loop "Fix the failing tests"')
        if self.phase_usd and not self.max_usd:
            raise InputError("--phase-usd is a share of --max-usd; give that too")
        for flag, command, _ in self.commands():
            _require_command(flag, command)
        if not all(agent_of(each).reports_cost or not self.max_usd for each in self.agents()):
            raise InputError(
                "--max-usd needs agents whose cost is known. For Codex, add a --model that has a "
                "list price. Limit a command with --max-iterations and --timeout instead"
            )

    def commands(self) -> Iterator[tuple[str, str, bool]]:
        """Each with its flag, and whether a check runs before it, which might build it."""
        for index, check in enumerate(self.checks):
            yield "--check", check, index > 0
        for flag, command in ("--agent-cmd", self.agent_cmd), ("--verifier-cmd", self.verifier_cmd):
            if command is not None:
                yield flag, command, False

    def protected(self) -> tuple[str, ...]:
        """Later commands obey Ralph's settings, so an agent may write them only when asked to."""
        implied = () if CONFIG_NAME in self.task else (CONFIG_NAME,)
        return tuple(dict.fromkeys((*self.protect, *implied)))

    def agents(self) -> tuple[AgentChoice, AgentChoice]:
        """The one that works, and the one that verifies."""
        worker = _choice("--agent", self.agent, self.agent_cmd, self.model)
        if self.verifier or self.verifier_cmd:
            return worker, _choice(
                "--verifier", self.verifier, self.verifier_cmd, self.verifier_model
            )
        model = self.verifier_model or self.model
        return worker, _choice("--agent", self.agent, self.agent_cmd, model)

    def limits(self) -> LoopLimits:
        share = self.max_usd and (self.phase_usd or -(-self.max_usd // _PHASES_IN_BUDGET))
        return LoopLimits(
            max_iterations=self.max_iterations or DEFAULT_ITERATIONS,
            max_wall_ms=_milliseconds(self.max_wall_seconds or DEFAULT_WALL_SECONDS),
            phase_timeout_ms=_milliseconds(self.timeout or DEFAULT_TIMEOUT),
            max_nanousd=self.max_usd,
            phase_nanousd=share,
        )


def _choice(flag: str, cli: Cli | None, command: str | None, model: str | None) -> AgentChoice:
    if cli and command:
        raise InputError(f"give {flag} or {flag}-cmd, not both")
    if cli:
        return AgentChoice(name=cli, model=model)
    if not command:
        raise InputError("name the agent: --agent claude, --agent codex or --agent-cmd COMMAND")
    if model:
        raise InputError(f"a model cannot be chosen for {flag}-cmd; name it in the command itself")
    return AgentChoice(name="command", command=command)


def _require_command(flag: str, command: str) -> None:
    if not command.strip() or "\0" in command:
        raise InputError(f"{flag} is empty or holds a NUL; give a shell command")
    if masked(command) != command:
        raise InputError(
            f"{flag} holds what looks like a credential, and commands are kept in the ledger; "
            "export it, and write '$NAME' in single quotes"
        )


def _milliseconds(seconds: float) -> int:
    return max(1, round(seconds * 1000))
