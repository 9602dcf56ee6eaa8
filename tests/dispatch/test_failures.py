"""A job is never blamed for the endpoint, and an outage does not burn the budget."""

import random
import threading
from pathlib import Path

import pytest

from ralph.application import (
    CallFailed,
    Ending,
    Failure,
    Reply,
    StorageError,
    audit,
    jobs,
    metrics,
    run,
    seed,
    show,
    status,
    stop,
)
from ralph.application.ledger.transaction import Transaction
from support.campaigns import Scripted, answering, assembly, configure, section
from support.commands import ralph, write_manifest
from support.fake_time import FakeTimePool
from support.model_server import ModelServer, Raw

KEY = "loopback-Key-0123456789"


def sections(count):
    return [section(f"s{n}") for n in range(count)]


def drive(ledger, count, script, **options):
    """`script(seen, seconds)` runs on a fake clock."""
    seed(ledger, sections(count))
    pool = FakeTimePool()
    client = Scripted(lambda seen: script(seen, pool.elapsed))
    summary = run(ledger, client, pool=pool, max_calls=5000, **options)
    assert audit(ledger).clean
    return summary, pool


def error(status, kind, message):
    return Raw(status, {"type": "error", "error": {"type": kind, "message": message}}, {})


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        (error(401, "authentication_error", f"invalid x-api-key {KEY}"), "bad_key"),
        (error(400, "invalid_request_error", "Your credit balance is too low"), "no_credit"),
        (error(404, "not_found_error", "model: claude-haiku-5-5"), "unknown_model"),
    ],
)
def test_with_1000_jobs_a_fatal_mistake_costs_one_call_and_parks_nothing(
    answer, failure, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", f"{KEY}\n")
    ralph("seed", write_manifest(sections(1000)))
    with ModelServer(lambda _: answer) as server:
        options = ["--provider", "anthropic", "--base-url", server.url, "--concurrency", 64]
        halted = ralph("run", *options, "--verbose", expect=4)
    assert len(server.requests) == 1 and failure in halted.json["stop_reason"]
    assert halted.json["status_counts"] == {"pending": 1000}
    assert {job["attempts"] for job in ralph("jobs").json} == {0}
    written = [file.read_bytes() for file in Path().rglob("*") if file.is_file()]
    assert not any(KEY.encode() in data for data in [*written, (halted.out + halted.err).encode()])


def test_a_key_with_a_trailing_newline_works(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\r\n")
    ralph("seed", write_manifest(sections(1)))
    with ModelServer(answering()) as server:
        ralph("run", "--provider", "openai", "--base-url", f"{server.url}/v1/", "--model", "m")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_wrong_critic_model_also_costs_one_call(ledger):
    seed(ledger, [assembly(f"a{n}") for n in range(10)])
    unknown = CallFailed(Failure.UNKNOWN_MODEL, "no such model")
    client = Scripted(lambda seen: unknown if seen.is_review else None)
    models = {"T1_extract": "small", "T2_synth": "small", "T3_critic": "typo"}
    summary = run(ledger, client, model=models, concurrency=8)
    assert (summary.calls_used, summary.status_counts) == (11, {"awaiting_review": 10})
    assert summary.stop_reason.startswith("halted: typo: unknown_model")


@pytest.mark.parametrize("starts", [0, 20])
@pytest.mark.parametrize("failure", [Failure.CONNECTION_ERROR, Failure.OVERLOADED])
def test_a_five_minute_outage_costs_under_30_calls_and_the_run_finishes(ledger, starts, failure):
    def outage(_, seconds):
        return CallFailed(failure, "down") if starts <= seconds < starts + 300 else None

    summary, pool = drive(ledger, 1000, outage)
    assert summary.status_counts == {"committed": 1000} and summary.calls_used < 1030
    assert pool.elapsed < 300 + 60 + 1000 / 4 + 30


def test_an_endpoint_that_stays_down_halts_after_patience(ledger):
    summary, pool = drive(ledger, 50, lambda *_: CallFailed(Failure.SERVER_ERROR, "HTTP 502"))
    assert summary.ending is Ending.HALTED and "down for 60" in summary.stop_reason
    assert summary.status_counts == {"pending": 50} and summary.calls_used < 35
    assert 600 <= pool.elapsed < 610


def test_random_server_errors_park_nothing(ledger):
    chance = random.Random(3)

    def flaky(*_):
        return CallFailed(Failure.SERVER_ERROR, "HTTP 500") if chance.random() < 0.3 else None

    summary, _ = drive(ledger, 1000, flaky)
    assert summary.status_counts.keys() <= {"committed", "pending"}
    assert summary.status_counts["committed"] > 950
    assert run(ledger, Scripted()).status_counts == {"committed": 1000}


@pytest.mark.parametrize(("count", "poisoned"), [(1, 1), (1000, 1), (100, 6)])
def test_poison_jobs_are_deferred_and_block_nothing(ledger, count, poisoned):
    poison = {f"s{n * 10}" for n in range(poisoned)}

    def script(seen, _):
        return CallFailed(Failure.TIMEOUT, "too slow") if seen.ref in poison else None

    summary, pool = drive(ledger, count, script)
    assert summary.ending is Ending.WORK_LEFT and "deferred" in summary.stop_reason
    assert summary.calls_used == count + 2 * poisoned and pool.elapsed < count / 3 + 30
    assert {job.ref for job in jobs(ledger, "pending")} == poison
    assert show(ledger, "s0").attempts == 0


def test_a_rate_limit_pauses_for_the_whole_retry_after_then_recovers_slowly(ledger):
    launches = []

    def limited(_, seconds):
        launches.append(seconds)
        return CallFailed(Failure.RATE_LIMITED, "429", retry_after=900) if seconds == 2 else None

    summary, _ = drive(ledger, 400, limited, concurrency=16)
    after = [round(seconds) for seconds in launches if seconds > 2.5]
    assert summary.status_counts == {"committed": 400} and after[0] == 903
    assert after.count(904) <= 9 and max(map(after.count, after)) == 16
    assert {job.attempts for job in jobs(ledger)} == {1}


def test_a_pause_that_outlasts_the_run_ends_it_at_once(ledger):
    tomorrow = CallFailed(Failure.RATE_LIMITED, "429", retry_after=86_400)
    summary, pool = drive(ledger, 3, lambda *_: tomorrow)
    assert "pause" in summary.stop_reason and pool.elapsed < 5


def test_stop_cuts_a_pause_short(ledger):
    def limited(*_):
        stop(ledger)
        return CallFailed(Failure.RATE_LIMITED, "429", retry_after=900)

    summary, pool = drive(ledger, 3, limited)
    assert summary.stop_reason == "stop file present" and pool.elapsed < 5


@pytest.mark.parametrize(
    "failure", ["request_refused", "input_too_large", "model_refused", "prompt_truncated"]
)
def test_a_refused_request_parks_only_its_job(ledger, failure):
    refused = CallFailed(Failure(failure), "no")
    summary, _ = drive(ledger, 20, lambda seen, _: refused if seen.ref in ("s0", "s9") else None)
    assert summary.status_counts == {"committed": 18, "needs_human": 2}
    assert show(ledger, "s9").reason == failure and metrics(ledger)["failures"] == {failure: 2}


def test_the_same_refusal_for_several_jobs_in_a_row_halts(ledger):
    summary, _ = drive(ledger, 100, lambda *_: CallFailed(Failure.REQUEST_REFUSED, "bad field"))
    assert summary.ending is Ending.HALTED
    assert summary.status_counts == {"needs_human": 2, "pending": 98}


def test_a_critic_that_saw_only_part_of_the_prompt_cannot_approve():
    long = assembly("all", notes=" ".join(f"word{n} more" for n in range(3000)))
    ralph("seed", write_manifest([long]))

    def truncating(seen):
        choice = {"finish_reason": "stop", "message": {"content": seen.good()}}
        usage = {"prompt_tokens": 2048, "completion_tokens": 30}
        return Raw(200, {"choices": [choice], "usage": usage}, {}) if seen.is_review else None

    with ModelServer(answering(truncating)) as server:
        ralph("run", "--provider=openai", "--base-url", server.url, "--model=m", expect=3)
    assert ralph("show", "all").json["reason"] == "prompt_truncated"


def test_a_request_too_long_for_the_declared_context_is_parked_unsent(ledger):
    ralph("seed", write_manifest([section("long", notes="word " * 5000), section("short")]))
    configure(ledger, "tiers.all.context_tokens = 4096\n")
    client = Scripted()
    run(ledger, client)
    assert [seen.ref for seen in client.seen] == ["short"]
    assert "context of 4,096" in show(ledger, "long").explanation


def test_truncated_output_is_rejected_with_its_usage_and_escalates_with_the_reason():
    ralph("seed", write_manifest(sections(1)))
    choice = {"finish_reason": "length", "message": {"content": '{"RESULT": {'}}
    cut = Raw(
        200, {"choices": [choice], "usage": {"prompt_tokens": 700, "completion_tokens": 9}}, {}
    )
    with ModelServer(answering(lambda seen: None if seen.brief else cut)) as server:
        ralph("run", "--provider=openai", "--base-url", server.url, "--model=m")
    measured = ralph("metrics").json
    assert measured["rejections"] == {"truncated": 1} and measured["escalations"] == 1
    assert measured["per_tier"]["T1_extract"]["output_tokens"] == 9


@pytest.mark.parametrize("answer", [KeyError("typo"), 42])
def test_a_users_client_with_a_bug_halts_after_one_call(ledger, answer):
    seed(ledger, sections(5))
    summary = run(ledger, Scripted(lambda _: answer))
    assert (summary.ending, summary.calls_used) == (Ending.HALTED, 1)


def test_a_users_client_that_hangs_is_given_up_on(ledger):
    seed(ledger, sections(1))
    release = threading.Event()
    run(ledger, Scripted(lambda _: release.wait() and None), timeout=0.01, max_calls=1)
    release.set()
    assert show(ledger, "s0").reason == "timeout"


def test_a_users_async_client_works(ledger):
    class Async:
        async def complete(self, request):
            return Reply(answering()(request))

    seed(ledger, sections(9))
    assert run(ledger, Async()).status_counts == {"committed": 9}


def test_a_progress_callback_that_raises_costs_no_reply(ledger):
    seed(ledger, sections(9))
    with pytest.raises(ZeroDivisionError):
        run(ledger, Scripted(), on_progress=lambda _: 1 / 0)
    after = status(ledger)
    assert after["status_counts"]["committed"] == after["campaign_budget"]["calls_reserved"] == 1


@pytest.fixture
def disk(monkeypatch):
    """While `disk.full()` is true, a write fails after its rows have gone to SQLite."""
    real = Transaction.save

    def save(*arguments):
        head = real(*arguments)
        if save.full():
            raise StorageError("database or disk is full")
        return head

    monkeypatch.setattr(Transaction, "save", save)
    save.full = lambda: False
    return save


def test_paid_replies_are_held_through_a_failed_write(ledger, disk):
    seed(ledger, sections(30))
    pool, client = FakeTimePool(), Scripted()
    disk.full = lambda: 3 <= pool.elapsed < 40
    assert run(ledger, client, pool=pool).status_counts == {"committed": 30}
    assert len(client.requests) == 30 and audit(ledger).clean


def test_a_disk_that_stays_full_ends_the_run_after_patience(ledger, disk):
    seed(ledger, sections(30))
    pool = FakeTimePool()
    disk.full = lambda: pool.elapsed >= 3
    with pytest.raises(StorageError, match="full"):
        run(ledger, Scripted(), pool=pool, patience=20)
    disk.full = lambda: False
    assert 20 <= pool.elapsed < 30
    assert run(ledger, Scripted()).status_counts == {"committed": 30}
    assert status(ledger)["orphaned_reservations"]["calls"] == 4


def test_refusals_that_start_in_mid_run_do_not_park_all_that_is_in_flight(ledger):
    refused = CallFailed(Failure.REQUEST_REFUSED, "bad field")
    summary, _ = drive(ledger, 200, lambda _, at: refused if at > 1.5 else None, concurrency=32)
    assert summary.status_counts["needs_human"] == 2 and "review retry" in summary.stop_reason


def test_a_server_that_never_gives_any_text_halts_the_run(ledger):
    seed(ledger, [assembly(f"a{n}") for n in range(40)])
    blank_critic = Scripted(lambda seen: " " if seen.is_review else None)
    summary = run(ledger, blank_critic, pool=FakeTimePool())
    assert summary.ending is Ending.HALTED and summary.status_counts["needs_human"] <= 4


def test_a_poison_job_that_is_met_during_an_outage_does_not_prolong_it(ledger):
    def script(seen, seconds):
        failing = seconds < 20 or seen.ref == "s3"
        return CallFailed(Failure.SERVER_ERROR, "HTTP 500") if failing else None

    summary, _ = drive(ledger, 4, script)
    assert (summary.ending, summary.status_counts["committed"]) == (Ending.WORK_LEFT, 3)


def test_a_tier_of_poison_jobs_does_not_starve_the_others(ledger):
    seed(ledger, [assembly(f"a{n}") for n in range(3)])
    poison = CallFailed(Failure.SERVER_ERROR, "HTTP 500")
    summary, _ = drive(ledger, 4, lambda seen, _: poison if seen.ref[0] == "s" else None)
    assert summary.ending is Ending.WORK_LEFT
    assert summary.status_counts == {"committed": 3, "pending": 4}


def test_a_following_run_tries_a_deferred_job_again_much_later(ledger):
    def script(_, seconds):
        return CallFailed(Failure.TIMEOUT, "slow") if seconds < 100 else None

    summary, _ = drive(ledger, 1, script, follow=True, max_wall_seconds=700)
    assert (summary.calls_used, summary.status_counts) == (4, {"committed": 1})
