"""What Ralph observes during a loop. Their text is valid Unicode, bounded and masked."""

from typing import Literal

from ..records import Count, Record
from .terms import Outcome

HOOK = "pre-commit hook"
"""Stands as the command of the check that is the repository's own hook."""

SHELL_CANNOT_START = (126, 127)


class Change(Record):
    path: str
    """From the root, with slashes. A byte that is not UTF-8 is written as `\\xe9`."""
    status: Literal["added", "modified", "deleted"]
    is_submodule: bool = False


class CheckResult(Record):
    command: str
    exit_code: int | None
    """None if Ralph ended it, on a timeout or a cancellation. Negative for a signal."""
    output: str
    milliseconds: Count
    flaky: bool = False
    """It failed, and then passed on the same tree. `output` is that of the failure."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def cannot_start(self) -> bool:
        return self.exit_code in SHELL_CANNOT_START

    @property
    def ending(self) -> str:
        if self.flaky:
            return "passed on a second try"
        if self.exit_code is None:
            return "timed out"
        return f"exited with {self.exit_code}" if self.exit_code else "passed"


class CheckRun(Record):
    tree: str
    """The tree as the checks left it. If they passed, each of them passed on this very tree."""
    results: tuple[CheckResult, ...]
    by_products: tuple[str, ...] = ()
    """Every file that checks have made so far. They are neither watched nor committed."""
    unsettled: tuple[str, ...] = ()
    """Files of the project that the checks rewrite every time, so that no one tree passed."""
    cancelled: bool = False

    @property
    def passed(self) -> bool:
        return not (self.cancelled or self.unsettled) and all(r.passed for r in self.results)


class Usage(Record):
    input_tokens: Count
    """Cache reads and writes included."""
    output_tokens: Count
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0


class AgentResult(Record):
    outcome: Outcome
    detail: str = ""
    """Why it did not finish, in a line."""
    reply: str = ""
    denials: tuple[str, ...] = ()
    """What it tried and was not allowed to do. An agent that was denied everything finishes."""
    nanousd: Count | None = None
    """None is unknown, not free."""
    usage: Usage | None = None
    resets_at: Count | None = None
    """When a usage cap lifts, in seconds since the epoch, if the agent said."""
    transcript: str = ""
    exit_code: int | None = None
    milliseconds: Count = 0
