"""The words of Dispatch. They are written into events, so a value never changes its meaning."""

from enum import StrEnum
from typing import Literal

Judgement = Literal["PASS", "CONDITIONAL_PASS", "FAIL"]


class Tier(StrEnum):
    T1 = "T1_extract"
    T2 = "T2_synth"
    T3 = "T3_critic"


class Status(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    AWAITING_REVIEW = "awaiting_review"
    COMMITTED = "committed"
    SUPERSEDED = "superseded"
    NEEDS_HUMAN = "needs_human"
    WITHDRAWN = "withdrawn"


class Outcome(StrEnum):
    """How a call ended."""

    SUCCEEDED = "succeeded"
    REJECTED_OUTPUT = "rejected_output"
    FAILED = "failed"


class AnyReason:
    """`Reason` as one class, for the decoder of events, which takes no union of enums."""


class Failure(AnyReason, StrEnum):
    """Why a call brought no reply."""

    BAD_KEY = "bad_key"
    NO_CREDIT = "no_credit"
    UNKNOWN_MODEL = "unknown_model"
    BAD_ENDPOINT = "bad_endpoint"
    RATE_LIMITED = "rate_limited"
    OVERLOADED = "overloaded"
    TIMEOUT = "timeout"
    CONNECTION_ERROR = "connection_error"
    SERVER_ERROR = "server_error"
    CLIENT_ERROR = "client_error"
    REQUEST_REFUSED = "request_refused"
    INPUT_TOO_LARGE = "input_too_large"
    MODEL_REFUSED = "model_refused"
    PROMPT_TRUNCATED = "prompt_truncated"


class Defect(AnyReason, StrEnum):
    """Why a reply was rejected."""

    TRUNCATED = "truncated"
    UNEXPECTED_STOP = "unexpected_stop"
    EMPTY_REPLY = "empty_reply"
    ANSWER_IN_REASONING = "answer_in_reasoning"
    REPLY_TOO_LARGE = "reply_too_large"
    SECRET_IN_REPLY = "secret_in_reply"
    INVALID_JSON = "invalid_json"
    CONTRACT_BROKEN = "contract_broken"
    UNKNOWN_SOURCE = "unknown_source"
    QUOTE_TOO_SHORT = "quote_too_short"
    QUOTE_NOT_FOUND = "quote_not_found"
    UNDER_QUOTA = "under_quota"
    REPEATED_NAME = "repeated_name"
    EXCLUDED_NAME = "excluded_name"
    INCONSISTENT_VERDICT = "inconsistent_verdict"


class Setback(AnyReason, StrEnum):
    """Why a job was held back, when neither a failure nor a defect is the cause."""

    LOW_CONFIDENCE = "low_confidence"
    REWORK_CAP = "rework_cap"
    REVISION_REJECTED = "revision_rejected"
    DEPENDENCY_FAILED = "dependency_failed"
    ORPHANED = "orphaned"
    IMPORTED = "imported"


Reason = Failure | Defect | Setback
REASONS: dict[str, Reason] = {each.value: each for each in (*Failure, *Defect, *Setback)}


class Cause(StrEnum):
    """Why a job was replaced by a new generation."""

    REWORK = "rework"
    RETRY = "retry"
    REVISION = "revision"
    UPDATE = "update"
    """Its inputs changed, or those of something that it rests on."""


class Ending(StrEnum):
    """How a run ended."""

    DRAINED = "drained"
    WORK_LEFT = "work_left"
    BUDGET = "budget"
    STOPPED = "stopped"
    HALTED = "halted"
    INTERRUPTED = "interrupted"
