"""The records that a loop's events hold as content, in JSON: `Charter.read(body)`."""

from typing import Self

from ..records import Record
from .brief import fidelity_gaps
from .events import AgentName
from .prompting import Assignment
from .repository import Baseline
from .results import HOOK, AgentResult, Change, CheckRun
from .terms import Role
from .verdict import Verdict


class _Content(Record):
    @classmethod
    def read(cls, body: bytes) -> Self:
        return cls.model_validate_json(body)

    def body(self) -> bytes:
        return self.model_dump_json().encode()


class AgentChoice(Record):
    name: AgentName
    model: str | None = None
    command: str | None = None


class Charter(_Content):
    """All that is fixed at the start. A resumed loop reads this, and no file or option."""

    assignment: Assignment
    agent: AgentChoice
    verifier: AgentChoice
    allow_shell: bool
    commit: bool
    instructions: dict[Role, str]
    root: str
    lock: str
    """The file that is locked while a process runs the loop."""
    marker: str
    """The variable that every process of the loop carries."""
    baseline: Baseline

    @property
    def check_names(self) -> tuple[str, ...]:
        checks = self.assignment.checks
        return (HOOK, *checks) if self.baseline.hook else checks

    @property
    def fidelity_gaps(self) -> list[str]:
        return fidelity_gaps(self.assignment.brief, self.assignment.checks)


class Judgement(_Content):
    summary: str
    """The verifier's own, or what was wrong with its reply."""
    verdict: Verdict | None
    """None if the reply was invalid."""
    criteria: dict[str, str]
    """`pass`, `fail` or `unknown`, by id."""
    violations: tuple[str, ...]


class Inspection(_Content):
    """What Ralph itself found on one tree."""

    summary: str
    checks: CheckRun
    protected: tuple[str, ...]
    """The protected paths that the loop has changed."""
    changed_tests: tuple[Change, ...]
    standing: Judgement | None = None
    """The checks pass, but verifiers have failed this tree twice. This is the second fail."""


class AgentReport(_Content):
    result: AgentResult
    """With the reply and the transcript."""
    changes: tuple[Change, ...]
    """In this run alone, as is the diff."""
    diff: str


class Completion(_Content):
    changes: tuple[Change, ...]
    """From the start to the tree that passed, as is the diff."""
    diff: str
    uncommitted: str | None
    """Why there is no commit."""
