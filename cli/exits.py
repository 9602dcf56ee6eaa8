"""The exit codes that scripts rely on."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    CHECK_FAILED = 1
    BAD_INPUT = 2
    WORK_LEFT = 3
    HALTED = 4
    INTERRUPTED = 130
    PIPE_CLOSED = 141
