"""The loop's vocabulary. Quick reads use it, so it imports nothing heavy."""

from enum import StrEnum
from hashlib import sha256

SKILL_FOLDER = ".oh-my-pi"
"""Holds briefs and the loop's JSON files. It is neither watched nor committed."""


def work_tree_id(root: str) -> str:
    """How events name a work tree without holding its path."""
    return sha256(root.encode(errors="surrogateescape")).hexdigest()


class Role(StrEnum):
    IMPLEMENTER = "implementer"
    VERIFIER = "verifier"
    FIXER = "fixer"


class Phase(StrEnum):
    STARTING = "starting"
    EXECUTING = "executing"
    VERIFYING = "verifying"
    FIXING = "fixing"
    COMPLETE = "complete"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_terminal(self) -> bool:
        return self in (Phase.COMPLETE, Phase.FAILED, Phase.CANCELLED)


class Outcome(StrEnum):
    """How one run of an agent ended. None of them says that the work is done."""

    FINISHED = "finished"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"
    OVER_BUDGET = "over_budget"
    USAGE_CAP = "usage_cap"
    UNAVAILABLE = "unavailable"
    BAD_KEY = "bad_key"
    NO_CREDIT = "no_credit"
    CANNOT_START = "cannot_start"

    @property
    def waits(self) -> bool:
        """Time will cure it, so the same phase is tried again later."""
        return self in (Outcome.USAGE_CAP, Outcome.UNAVAILABLE)

    @property
    def halts(self) -> bool:
        """Only a person can cure it."""
        return self in (Outcome.BAD_KEY, Outcome.NO_CREDIT, Outcome.CANNOT_START)
