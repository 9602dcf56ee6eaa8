import json

import pytest

from ralph.domain.dispatch.calls import Usage
from ralph.domain.dispatch.terms import Defect, Failure
from support.model_server import Raw
from support.provider_calls import DIALECTS, KEY, chat, failure_of, message, reply_to

SPENT = Usage(10, 200)


@pytest.mark.parametrize(
    ("provider", "body", "defect", "words"),
    [
        ("anthropic", message("end_turn"), None, ""),
        ("anthropic", message("max_tokens"), Defect.TRUNCATED, "max_tokens (200)"),
        ("anthropic", message("schema_enforcement_failed"), Defect.CONTRACT_BROKEN, "schema"),
        *[
            ("anthropic", message(stop), Defect.UNEXPECTED_STOP, stop or "null")
            for stop in ("stop_sequence", "tool_use", "pause_turn", None, "novel")
        ],
        ("anthropic", message(content=[]), Defect.EMPTY_REPLY, "empty"),
        ("openai", chat(), None, ""),
        ("openai", chat(finish="length"), Defect.TRUNCATED, "max_tokens (200)"),
        ("openai", chat(None, "length", reasoning="hm"), Defect.TRUNCATED, "max_tokens"),
        *[
            ("openai", chat(finish=stop), Defect.UNEXPECTED_STOP, stop or "null")
            for stop in ("tool_calls", "function_call", None, "novel")
        ],
        ("openai", chat(None), Defect.EMPTY_REPLY, "empty"),
    ],
)
def test_only_a_natural_stop_gives_a_usable_reply(provider, body, defect, words):
    reply = reply_to(body, provider)
    assert (reply.defect, reply.usage) == (defect, SPENT)
    assert words in reply.detail


@pytest.mark.parametrize(
    ("provider", "body", "failure", "words"),
    [
        ("anthropic", message("refusal", stop_details={"category": "bio"}), "model_refused", "bio"),
        ("anthropic", message("refusal", stop_details=None), "model_refused", "category none"),
        ("anthropic", message("model_context_window_exceeded"), "input_too_large", "context"),
        ("openai", chat(None, refusal="I cannot help"), "model_refused", "I cannot help"),
        ("openai", chat(finish="content_filter"), "model_refused", "content_filter"),
        ("openai", chat(finish="error"), "server_error", "failed"),
    ],
)
def test_a_refusal_is_a_failure_that_carries_its_usage(provider, body, failure, words):
    failed = failure_of(body, provider)
    assert (failed.failure, failed.usage, failed.unbilled) == (failure, SPENT, False)
    assert words in str(failed)


def test_thinking_blocks_are_skipped_and_text_blocks_joined():
    blocks = [
        {"type": "thinking", "thinking": "hm"},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "text", "text": "{"},
        {"type": "text", "text": "}"},
    ]
    assert reply_to(message(content=blocks), "anthropic").text == "{}"
    assert reply_to(chat(blocks)).text == "{}"


@pytest.mark.parametrize("body", [chat(None, reasoning="{}"), chat("", reasoning_content="{}")])
def test_an_answer_left_in_a_reasoning_field_is_named_and_never_used(body):
    reply = reply_to(body)
    assert (reply.text, reply.defect) == ("", Defect.ANSWER_IN_REASONING)
    assert "structured_output" in reply.detail


@pytest.mark.parametrize("text", ["<think>hm</think>{}", "```json\n{}\n```", "\ud800"])
def test_the_text_is_passed_on_as_it_came(text):
    assert reply_to(chat(text, reasoning="hm")).text == text


def test_whitespace_padding_before_the_body_is_ignored():
    assert reply_to(Raw(200, "\n  \n" * 50 + json.dumps(chat()))).text == "{}"


def test_both_dialects_count_cache_traffic_inside_the_prompt():
    apart = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    body = message(usage={**apart, "output_tokens": 4})
    assert reply_to(body, "anthropic").usage == Usage(321, 4, 20, 300)
    cache = {"cached_tokens": 20, "cache_write_tokens": 300}
    body = chat(
        usage={"prompt_tokens": 321, "completion_tokens": 4, "prompt_tokens_details": cache}
    )
    assert reply_to(body).usage == Usage(321, 4, 20, 300)


def test_null_cache_counts_are_zero():
    usage = {"input_tokens": 5, "output_tokens": 4, "cache_read_input_tokens": None}
    assert reply_to(message(usage=usage), "anthropic").usage == Usage(5, 4)


@pytest.mark.parametrize("count", [None, 0, -1, 2**40 + 1, 10**30, 1.5, float("nan"), "9", True])
def test_unbelievable_usage_is_no_usage_and_keeps_the_reply(count):
    for reply in (
        reply_to(chat(usage={"prompt_tokens": count, "completion_tokens": 1})),
        reply_to(message(usage={"input_tokens": count, "output_tokens": 1}), "anthropic"),
    ):
        assert (reply.text, reply.usage) == ("{}", None)


@pytest.mark.parametrize("provider", DIALECTS)
@pytest.mark.parametrize(
    "body",
    [b"", b"  ", b"null", b"[]", b'{"choices":[', b"\xff\xfe", b'{"choices":[7],"content":7}'],
)
def test_a_200_with_no_reply_in_it_is_a_server_error(provider, body):
    failed = failure_of(Raw(200, body), provider)
    assert (failed.failure, failed.unbilled) == (Failure.SERVER_ERROR, False)


def test_runaway_nesting_is_a_server_error():
    assert failure_of(Raw(200, b"[" * 100_000)).failure is Failure.SERVER_ERROR


@pytest.mark.parametrize("header", ["request-id", "x-request-id"])
def test_the_served_model_and_request_id_are_short_and_printable(header):
    reply = reply_to(Raw(200, {**chat(), "model": "a\x1b[2J\ud800b"}, {header: "r" * 999}))
    assert (reply.model, reply.request_id) == ("a [2J b", "r" * 200)


@pytest.mark.parametrize("spelling", [KEY, KEY.replace("/", "\\/"), KEY.replace("k", "\\u006B")])
def test_a_reply_that_holds_the_key_is_scrubbed_and_rejected(spelling):
    reply = reply_to(Raw(200, {**chat(f'"{spelling}"'), "model": KEY}, {"x-request-id": KEY}))
    assert reply.defect is Defect.SECRET_IN_REPLY
    assert "0123456789" not in repr(reply)


def test_a_placeholder_key_does_not_spoil_a_reply_that_uses_the_word():
    reply = reply_to("ollama is a server", key="ollama")
    assert (reply.text, reply.defect) == ("ollama is a server", None)


PROSE = "The company was founded in Oslo in 1999, and it sells software to banks. " * 400
CHINESE = "这家公司于一九九九年在奥斯陆成立并向银行出售软件。" * 400


def counted(tokens):
    return chat(usage={"prompt_tokens": tokens, "completion_tokens": 2})


@pytest.mark.parametrize("prompt", [PROSE, CHINESE], ids=["prose", "chinese"])
def test_a_prompt_cut_to_half_a_small_window_fails_closed(prompt):
    failed = failure_of(counted(2048), user=prompt)
    assert (failed.failure, failed.usage) == (Failure.PROMPT_TRUNCATED, Usage(2048, 2))


@pytest.mark.parametrize(
    ("prompt", "tokens"),
    [
        pytest.param(PROSE, len(PROSE.split()), id="a token a word"),
        pytest.param(CHINESE, len(CHINESE) // 2, id="a token to two characters"),
        pytest.param("कंपनी की स्थापना " * 1000, 3000, id="combining marks"),
        pytest.param("a " * 4000, 2000, id="a gateway's estimate"),
        pytest.param("-" * 50_000 + " " * 50_000, 900, id="long runs"),
        pytest.param("word " * 900, 10, id="a small prompt"),
    ],
)
def test_an_honest_count_is_not_taken_for_a_cut_prompt(prompt, tokens):
    assert reply_to(counted(tokens), user=prompt).defect is None


def test_a_cached_prompt_is_not_taken_for_a_cut_one():
    usage = {"input_tokens": 1, "cache_read_input_tokens": 7000, "output_tokens": 2}
    assert reply_to(message(usage=usage), "anthropic", user=PROSE).defect is None
