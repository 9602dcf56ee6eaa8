from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from ralph.domain.dispatch.calls import Usage
from ralph.domain.dispatch.terms import Failure
from support.model_server import Raw
from support.provider_calls import DIALECTS, KEY, chat, failure_of


def anthropic(kind="invalid_request_error", words="no", code=None):
    details = {"details": {"error_code": code}} if code else {}
    return {"type": "error", "error": {"type": kind, "message": words, **details}}


def openai(words="no", kind=None, code=None):
    return {"error": {"message": words, "type": kind, "param": None, "code": code}}


def invalid_field(name, value):
    fault = {"loc": ["body", name], "msg": "Extra inputs are not permitted", "input": value}
    return {"detail": [fault]}


BILLING_CODES = [
    "credit_balance_exhausted",
    "billing_not_active",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "api_key_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
]
REJECTIONS = [
    (401, anthropic("authentication_error"), "bad_key"),
    (401, b"", "bad_key"),
    (403, anthropic("permission_error"), "bad_key"),
    (402, openai(code=402), "no_credit"),
    (400, anthropic(words="Your credit balance is too low to access the API."), "no_credit"),
    (400, anthropic(words="You have reached your specified API usage limits."), "no_credit"),
    (
        400,
        anthropic(words="You have reached your specified workspace API usage limits"),
        "no_credit",
    ),
    (400, anthropic(code="organization_on_hold"), "bad_key"),
    (400, anthropic(code="inference_geo_required"), "bad_endpoint"),
    (429, anthropic("rate_limit_error", code="enforced_spend_limit_reached"), "no_credit"),
    (429, anthropic("rate_limit_error", code="contract_spend_limit_reached"), "no_credit"),
    (429, openai(kind="insufficient_quota"), "no_credit"),
    (429, openai(code="insufficient_quota"), "no_credit"),
    *[(429, openai(code=code), "no_credit") for code in BILLING_CODES],
    (429, openai(kind="budget_exceeded", code="429"), "no_credit"),
    (429, openai(code="rate_limit_exceeded"), "rate_limited"),
    (429, openai(code="slow_down"), "rate_limited"),
    (429, openai(code="ramp_limit_exceeded"), "rate_limited"),
    (429, anthropic(code="schema_compilation_rate_limit_exceeded"), "rate_limited"),
    (409, openai(), "server_error"),
    (529, anthropic("overloaded_error"), "overloaded"),
    (503, openai("Loading model"), "overloaded"),
    (404, anthropic("not_found_error", "model: claude-nonesuch"), "unknown_model"),
    (404, openai(code="model_not_found"), "unknown_model"),
    (403, openai(code="model_not_found"), "unknown_model"),
    (404, {"object": "error", "message": "The model `x` does not exist."}, "unknown_model"),
    (400, openai("x is not a valid model ID", code=400), "unknown_model"),
    (404, {"detail": "Not Found"}, "bad_endpoint"),
    (405, "<html>no</html>", "bad_endpoint"),
    (413, anthropic("request_too_large"), "input_too_large"),
    (400, anthropic(words="prompt is too long: 9 tokens > 8 maximum"), "input_too_large"),
    (400, openai(code="context_length_exceeded"), "input_too_large"),
    (400, openai("This model's maximum context length is 4096 tokens"), "input_too_large"),
    (403, openai("x requires moderation. Your input was flagged", code=403), "request_refused"),
    (400, {"error": "'response_format.type' must be 'json_schema'"}, "request_refused"),
    (422, invalid_field("messages", "credit balance, context length"), "request_refused"),
    (422, {"message": invalid_field("max_completion_tokens", 9)}, "bad_endpoint"),
    (400, openai("Unsupported parameter: 'max_tokens' is not supported"), "bad_endpoint"),
    (400, {"error": {"message": [], "type": {}, "code": [1], "details": 3}}, "request_refused"),
]


@pytest.mark.parametrize(("status", "body", "failure"), REJECTIONS)
def test_a_definite_rejection_is_classed_and_costs_nothing(status, body, failure):
    provider = "anthropic" if isinstance(body, dict) and "type" in body else "openai"
    failed = failure_of(Raw(status, body), provider)
    assert (failed.failure, failed.unbilled) == (failure, True)
    assert str(status) in str(failed)


@pytest.mark.parametrize(
    ("status", "body", "failure"),
    [
        (408, openai(), "timeout"),
        (500, anthropic("api_error"), "server_error"),
        (502, "<html>Bad Gateway</html>", "server_error"),
        (503, b"", "server_error"),
        (504, anthropic("timeout_error"), "server_error"),
        (200, {"error": "Unexpected endpoint or method. (POST /x)"}, "bad_endpoint"),
        (200, "<!doctype html>", "bad_endpoint"),
        (200, openai(code=429), "rate_limited"),
        (200, openai(code=402), "no_credit"),
        (200, openai(code=502), "server_error"),
        (200, openai(), "server_error"),
        (200, anthropic("overloaded_error"), "overloaded"),
        (200, {"choices": [{**chat()["choices"][0], **openai(code=502)}]}, "server_error"),
    ],
)
def test_a_failure_after_the_model_may_have_run_keeps_its_dollars(status, body, failure):
    failed = failure_of(Raw(status, body))
    assert (failed.failure, failed.unbilled) == (failure, False)


def test_an_error_inside_a_200_carries_its_usage():
    assert failure_of({**chat(), **openai(code=502)}).usage == Usage(10, 200)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "0.25"}, 0.25),
        ({"Retry-After": "86400"}, 86400),
        ({"retry-after-ms": "1500", "Retry-After": "7"}, 1.5),
        ({"retry-after-ms": "soon", "Retry-After": "7"}, 7),
        ({"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT"}, 0),
        ({"Retry-After": "Sun Nov  6 08:49:37 1994", "Date": "Sun, 06 Nov 1994 08:49:07 GMT"}, 30),
        *[({"Retry-After": bad}, None) for bad in ("nan", "inf", "-1", "1e999", "soon")],
    ],
)
def test_retry_after_is_read_in_every_form(headers, seconds):
    assert failure_of(Raw(429, openai(), headers)).retry_after == seconds


def test_a_retry_date_counts_from_now_when_the_server_gives_no_date():
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    failed = failure_of(Raw(503, b"", {"Retry-After": tomorrow}))
    assert failed.failure is Failure.OVERLOADED
    assert failed.retry_after == pytest.approx(86400, rel=0.1)


@pytest.mark.parametrize(
    ("status", "body", "advice", "failure"),
    [
        (400, openai(), "true", "server_error"),
        (429, openai(), "true", "rate_limited"),
        (429, openai(kind="insufficient_quota"), "true", "no_credit"),
        (500, openai(), "false", "request_refused"),
        (429, openai(), "false", "no_credit"),
        (401, openai(), "false", "bad_key"),
    ],
)
def test_x_should_retry_overrides_the_status_but_not_the_body(status, body, advice, failure):
    assert failure_of(Raw(status, body, {"x-should-retry": advice})).failure == failure


@pytest.mark.parametrize("provider", DIALECTS)
@pytest.mark.parametrize(
    "answer",
    [
        Raw(401, openai(f"Incorrect key: {KEY}", kind=KEY)),
        Raw(500, f"Bearer {KEY}"),
        Raw(400, openai("x" * 285 + KEY)),
        Raw(302, b"", {"location": f"/login/{KEY.replace('/', '%2F')}"}),
        Raw(200, b"", {f"bad header {KEY}": "x"}),
        Raw(200, {**chat(refusal=KEY), "content": [], "stop_reason": "refusal"}),
        Raw(401, openai("sk-ant-0123456789abcdefgh")),
    ],
)
def test_no_key_appears_in_an_error(provider, answer):
    failed = failure_of(answer, provider)
    assert "0123456" not in str(failed)
    assert failed.__context__ is None


def test_error_text_is_short_and_printable_and_keeps_its_advice():
    said = str(failure_of(Raw(401, openai("\x1b[2J\n\ud800" + "x" * 100_000))))
    assert len(said) <= 600
    assert said.isprintable()
    assert said.endswith("Check the key and its account.")
