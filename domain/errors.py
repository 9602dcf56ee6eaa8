"""The errors that Ralph raises on purpose. Each says what is wrong, where, and what to do next."""

from collections.abc import Sequence


class RalphError(Exception):
    """The base of every error that a user can act on."""


class InputError(RalphError):
    """Bad usage or input. Nothing was changed. `problems` holds each fault that was found."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems: Sequence[str] = problems


class OptionError(InputError):
    """Each problem starts with an argument's name, for which the command line puts its flag."""


class VerificationError(RalphError):
    """A ledger, or something taken from one, does not verify."""


class StorageError(RalphError):
    """The disk or the database refused a read or a write."""
