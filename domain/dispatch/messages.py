"""The exact text that is sent to a model. Replay renders it again, so it is part of the format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256

from ..jsontext import JsonObject, canonical

MAX_MESSAGE_BYTES = 8_000_000


@dataclass(frozen=True, slots=True)
class Dependency:
    """The committed job that another one rests on."""

    job_id: int
    ref: str | None
    kind: str
    load_payload: Callable[[], JsonObject]
    """Payloads are large, and only a quote that is found nowhere else needs one."""
    result: JsonObject
    """The whole envelope."""


def worker_message(
    payload: JsonObject, dependencies: Sequence[Dependency], brief: JsonObject | None
) -> bytes:
    return _message(payload, dependencies, brief)


def critic_message(
    kind: str,
    payload: JsonObject,
    dependencies: Sequence[Dependency],
    result: JsonObject,
    brief: JsonObject | None,
) -> bytes:
    """`brief` says what was wrong with the critic's last reply. The worker's is never shown."""
    case = {
        "kind": kind,
        "payload": payload,
        "work_product": result["RESULT"],
        "worker_confidence": result["CONFIDENCE"],
    }
    return _message(case, dependencies, brief)


def exact_request(system: str, message: bytes) -> bytes:
    """What a reservation's `request` commits to. A JSON message holds no NUL to confuse it."""
    return b"%b\0%b" % (system.encode(), message)


def result_hash(envelope: JsonObject) -> str:
    return sha256(canonical(envelope)).hexdigest()


def _message(
    base: JsonObject, dependencies: Sequence[Dependency], brief: JsonObject | None
) -> bytes:
    message = dict(base)
    if dependencies:
        message["dependency_results"] = [
            {
                "job_id": dependency.job_id,
                "ref": dependency.ref,
                "kind": dependency.kind,
                "result": dependency.result,
                "result_hash": result_hash(dependency.result),
            }
            for dependency in dependencies
        ]
    if brief:
        message["retry_brief"] = brief
    return canonical(message)
