"""Class an error by its body first and its status second: the status alone often misleads."""

import re
from dataclasses import dataclass
from typing import Any

from ...domain.dispatch.calls import CallFailed, Usage
from ...domain.dispatch.terms import Failure
from ...domain.jsontext import JsonObject
from . import fields
from .retry_after import retry_after
from .scrubbing import Scrubber
from .transport import Response

_QUOTED_CHARACTERS = 300
_SEARCHED_CHARACTERS = 2_000

_BY_CODE = {
    Failure.NO_CREDIT: {
        "api_key_spend_limit_exceeded",
        "billing_error",
        "billing_not_active",
        "budget_exceeded",
        "contract_spend_limit_reached",
        "credit_balance_exhausted",
        "enforced_spend_limit_reached",
        "insufficient_quota",
        "organization_spend_limit_exceeded",
        "organization_usage_limit_exceeded",
        "project_spend_limit_exceeded",
    },
    Failure.BAD_KEY: {"authentication_error", "invalid_api_key", "organization_on_hold"},
    Failure.UNKNOWN_MODEL: {"model_not_found"},
    Failure.BAD_ENDPOINT: {"inference_geo_required"},
    Failure.INPUT_TOO_LARGE: {"context_length_exceeded", "exceed_context_size_error"},
    Failure.OVERLOADED: {"overloaded_error"},
}
# Each wording counts only under these statuses. 200 is an error that came with no status.
_BY_WORDING = [
    (failure, statuses, re.compile(wording, re.IGNORECASE))
    for failure, statuses, wording in [
        (Failure.NO_CREDIT, {200, 400}, r"credit balance|specified (workspace )?API usage limits"),
        (Failure.BAD_ENDPOINT, {200}, r"unexpected endpoint"),
        (Failure.RATE_LIMITED, {200}, r"rate.limit"),
        (Failure.REQUEST_REFUSED, {403}, r"moderation|flagged"),
        (
            Failure.INPUT_TOO_LARGE,
            {200, 400, 422},
            r"context (length|size|window|limit)|(prompt|input) is too long|maximum model length",
        ),
        (
            Failure.BAD_ENDPOINT,
            {400, 422},
            r"max_(completion_)?tokens.{0,30}(not supported|not permitted)",
        ),
        (Failure.UNKNOWN_MODEL, {400, 422}, r"(invalid|not a valid|unknown) model\b"),
        (Failure.UNKNOWN_MODEL, {404}, r"\bmodel\b"),
        (Failure.OVERLOADED, {503}, r"overloaded|loading model"),
    ]
]
_BY_STATUS = {
    401: Failure.BAD_KEY,
    402: Failure.NO_CREDIT,
    403: Failure.BAD_KEY,
    404: Failure.BAD_ENDPOINT,
    405: Failure.BAD_ENDPOINT,
    407: Failure.BAD_ENDPOINT,
    408: Failure.TIMEOUT,
    409: Failure.SERVER_ERROR,
    410: Failure.BAD_ENDPOINT,
    413: Failure.INPUT_TOO_LARGE,
    429: Failure.RATE_LIMITED,
    529: Failure.OVERLOADED,
}
_PASSING = {Failure.RATE_LIMITED, Failure.OVERLOADED, Failure.TIMEOUT, Failure.SERVER_ERROR}
_ADVICE = {
    Failure.BAD_KEY: "Check the key and its account.",
    Failure.NO_CREDIT: "Add credit or raise the account's limit.",
    Failure.UNKNOWN_MODEL: "Check the tier's model.",
    Failure.BAD_ENDPOINT: "Check the tier's base_url, provider and token_field.",
    Failure.INPUT_TOO_LARGE: "Shorten the job, or use a model with a larger context.",
}


@dataclass(frozen=True, slots=True)
class _Complaint:
    status: int
    codes: tuple[str, ...]
    message: str


def reports_error(response: Response, document: JsonObject) -> bool:
    return not 200 <= response.status < 300 or bool(_error_in(document))


def call_failed(
    response: Response, document: JsonObject, usage: Usage | None, url: str, scrub: Scrubber
) -> CallFailed:
    complaint = _complaint(response, document)
    wait = retry_after(response.headers)
    failure = _by_body(complaint) or _as_advised(
        _by_status(complaint.status, wait), response.headers.get("x-should-retry", "").lower()
    )
    said = scrub.message(complaint.message, _QUOTED_CHARACTERS).rstrip(".") or "no message"
    labels = " ".join([str(complaint.status), *complaint.codes])
    return CallFailed(
        failure,
        f"{url} answered {labels}: {said}. {_ADVICE.get(failure, '')}",
        retry_after=wait,
        usage=usage,
        unbilled=usage is None and _turned_away(response.status, failure),
    )


def _turned_away(status: int, failure: Failure) -> bool:
    """After a 200, a timeout or a plain 5xx, the model may have run and been paid for."""
    return (300 <= status < 500 and status != 408) or (
        status >= 500 and failure is Failure.OVERLOADED
    )


def _by_body(complaint: _Complaint) -> Failure | None:
    for failure, codes in _BY_CODE.items():
        if not codes.isdisjoint(complaint.codes):
            return failure
    for failure, statuses, wording in _BY_WORDING:
        if complaint.status in statuses and wording.search(
            complaint.message, 0, _SEARCHED_CHARACTERS
        ):
            return failure
    return None


def _by_status(status: int, wait: float | None) -> Failure:
    if status == 503 and wait is not None:
        return Failure.OVERLOADED
    if 300 <= status < 400:
        return Failure.BAD_ENDPOINT
    otherwise = Failure.REQUEST_REFUSED if 400 <= status < 500 else Failure.SERVER_ERROR
    return _BY_STATUS.get(status, otherwise)


def _as_advised(failure: Failure, should_retry: str) -> Failure:
    if should_retry == "true" and failure not in _PASSING:
        return Failure.SERVER_ERROR
    if should_retry == "false" and failure in _PASSING:
        # A limit that waiting will not lift is a quota, and no fault of the job.
        return Failure.NO_CREDIT if failure is Failure.RATE_LIMITED else Failure.REQUEST_REFUSED
    return failure


def _error_in(document: JsonObject) -> Any:
    choices = fields.objects(document.get("choices"))
    return document.get("error") or (choices[0].get("error") if choices else None)


def _complaint(response: Response, document: JsonObject) -> _Complaint:
    if 300 <= response.status < 400:
        target = response.headers.get("location", "").partition("?")[0]
        return _Complaint(response.status, (), f"a redirect, which is never followed, to {target}")
    error = _error_in(document) or document
    details = fields.members(error)
    code = details.get("code")
    status = response.status
    if status < 300 and type(code) is int and 400 <= code < 600:
        status = code
    names = (details.get("type"), code, fields.members(details.get("details")).get("error_code"))
    codes = tuple(dict.fromkeys(filter(None, map(fields.text, names))))
    message = _message(error) if document else response.body.decode(errors="replace")
    return _Complaint(status, codes, message)


def _message(error: Any) -> str:
    said = fields.members(error).get("message", error)
    said = fields.members(said).get("detail", said)
    # A validation error also repeats the request, whose words must not decide the class.
    return fields.text(said) or "; ".join(
        f"{fault.get('loc')}: {fields.text(fault.get('msg'))}" for fault in fields.objects(said)
    )
