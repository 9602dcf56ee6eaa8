"""No concurrency, failure or crash reserves past a cap, and a cap buys finished work."""

import random
from decimal import Decimal
from itertools import groupby

import pytest

from ralph.application import (
    CallFailed,
    Failure,
    InputError,
    Reply,
    Tier,
    Usage,
    audit,
    run,
    seed,
    set_budget,
    status,
)
from support.campaigns import Scripted, answering, assembly, configure, section
from support.commands import ralph, write_manifest
from support.fake_time import FakeTimePool
from support.model_server import ModelServer

# A call holds exactly one dollar, and a reply of 100 tokens costs a tenth of one.
DOLLAR_A_CALL = "[tiers.all]\nmax_tokens = 1000\nprice = { input = 0, output = 1000 }\n"
GATED = "[kinds.dossier_section]\ngated = true\n"


def sections(count):
    return [section(f"s{n}") for n in range(count)]


def costing(output_tokens):
    return Scripted(lambda seen: Reply(seen.good(), Usage(500, output_tokens)))


def varied():
    chance = random.Random(1)
    return FakeTimePool(lambda: chance.uniform(0.5, 3))


def budget(ledger):
    return status(ledger)["campaign_budget"]


@pytest.mark.parametrize("cap", [1, 17, 50])
@pytest.mark.parametrize("make", [section, assembly])
def test_a_campaign_cap_of_n_gives_exactly_n_requests_at_concurrency_16(cap, make):
    ralph("seed", write_manifest([make(f"j{n}") for n in range(80)]))
    ralph("budget", "--max-calls", cap)
    with ModelServer(answering()) as server:
        options = ["--provider", "openai", "--base-url", server.url, "--model", "m"]
        for used in (cap, 0):
            summary = ralph("run", *options, "--concurrency", 16, expect=3).json
            assert summary["calls_used"] == used
            assert summary["stop_reason"] == "persistent campaign call budget reached"
    assert len(server.requests) == cap and ralph("audit").json["clean"]


def test_every_request_is_reserved_durably_before_it_is_made(ledger):
    seed(ledger, sections(10))
    reserved = []
    client = Scripted(lambda _: reserved.append(budget(ledger)["calls_reserved"]))
    run(ledger, client, pool=FakeTimePool())
    assert len(reserved) == 10 and all(count > n for n, count in enumerate(reserved))


def test_a_run_cap_stops_this_run_only(ledger):
    seed(ledger, sections(5))
    assert run(ledger, Scripted(), max_calls=3).stop_reason == "run call budget reached (3/3)"
    last = run(ledger, Scripted(), max_calls=2)
    assert (last.stop_reason, last.work_left) == ("queue drained", False)


def test_a_job_too_large_for_the_character_cap_does_not_hold_up_smaller_ones(ledger):
    seed(ledger, [section("huge", notes="x" * 50_000), *sections(3)])
    client = Scripted()
    summary = run(ledger, client, max_input_chars=20_000)
    assert summary.status_counts == {"committed": 3, "pending": 1}
    assert summary.stop_reason == "run input-character budget would be exceeded"
    assert summary.input_chars == sum(len(r.system) + len(r.user) for r in client.requests)


def test_a_cap_cannot_be_set_below_what_is_reserved(ledger):
    seed(ledger, sections(3))
    run(ledger, Scripted())
    with pytest.raises(InputError, match="already reserved: 3 calls"):
        set_budget(ledger, max_calls=2)
    assert set_budget(ledger, max_calls=3)["calls_reserved"] == 3


def test_a_cap_lowered_beside_a_live_run_binds_at_once(ledger):
    seed(ledger, sections(20))

    def lower(seen):
        if seen.ref == "s2":
            set_budget(ledger, max_calls=5)

    assert run(ledger, Scripted(lower), concurrency=1).calls_used == 5


def test_no_call_starts_with_under_ten_seconds_left(ledger):
    seed(ledger, sections(50))
    client, pool = Scripted(), FakeTimePool(lambda: 4.0)
    summary = run(ledger, client, concurrency=1, max_wall_seconds=20, pool=pool)
    assert summary.stop_reason == "run wall-clock budget nearly exhausted"
    assert [round(request.timeout) for request in client.requests] == [20, 16, 12]


def test_at_concurrency_64_dollars_stay_under_the_cap_and_are_used_up(ledger):
    configure(ledger, DOLLAR_A_CALL)
    seed(ledger, sections(1000))
    peaks, pool = [], varied()
    summary = run(
        *(ledger, costing(100)),
        concurrency=64,
        max_usd=70,
        pool=pool,
        on_progress=lambda progress: peaks.append(progress.used.nanousd),
    )
    assert pool.most_in_flight == 64 and max(peaks) <= 70 * 10**9
    # At $69.00 one more worst case of $1 fits exactly. After that, none does.
    assert (summary.calls_used, summary.usd_spent, summary.usd_held) == (691, "69.10", "0.00")
    assert "dollar budget reached" in summary.stop_reason and audit(ledger).clean


@pytest.mark.parametrize(
    ("answer", "spent", "held"),
    [
        (lambda seen: Reply(seen.good(), Usage(500, 250)), "0.25", "0.00"),
        (lambda seen: Reply("not JSON", Usage(500, 250)), "0.25", "0.00"),
        (lambda seen: Reply(seen.good()), "0.00", "1.00"),
        (lambda seen: CallFailed(Failure.TIMEOUT, "slow"), "0.00", "1.00"),
        (lambda seen: CallFailed(Failure.BAD_KEY, "no", unbilled=True), "0.00", "0.00"),
        (lambda seen: CallFailed(Failure.MODEL_REFUSED, "no", usage=Usage(5, 10)), "0.01", "0.00"),
    ],
)
def test_dollars_settle_are_released_or_stay_held(ledger, answer, spent, held):
    configure(ledger, DOLLAR_A_CALL)
    seed(ledger, sections(1))
    run(ledger, Scripted(answer), max_calls=1, pool=FakeTimePool())
    after = budget(ledger)
    assert (after["usd_spent"], after["usd_held"], after["calls_reserved"]) == (spent, held, 1)


def test_a_call_that_costs_more_than_it_reserved_is_recorded_and_stops_the_run(ledger):
    configure(ledger, DOLLAR_A_CALL)
    seed(ledger, sections(5))
    summary = run(ledger, costing(3000), max_usd=50)
    assert (summary.calls_used, summary.usd_spent) == (1, "3.00")
    assert "more than was reserved" in summary.stop_reason and audit(ledger).clean


def test_a_dollar_cap_with_an_unpriced_model_is_refused_before_any_call(ledger):
    seed(ledger, sections(1))
    set_budget(ledger, max_usd=5)
    client, before = Scripted(), audit(ledger)
    with pytest.raises(InputError, match=r"price of Scripted.*tiers\.t1\.price"):
        run(ledger, client)
    assert client.requests == [] and audit(ledger) == before


def test_a_dollar_cap_lifts_the_default_caps_but_not_chosen_ones(ledger):
    configure(ledger, DOLLAR_A_CALL)
    seed(ledger, sections(520))
    set_budget(ledger, max_calls=510)
    caps = set_budget(ledger, max_usd="100")
    assert (caps["max_calls"], caps["max_input_chars"], caps["max_usd"]) == (510, None, "100.00")
    assert run(ledger, costing(1), concurrency=16).calls_used == 510


def test_the_default_models_are_priced_without_configuration(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key-for-loopback")
    ralph("seed", write_manifest([section("a"), assembly("all")]))
    with ModelServer(answering()) as server:
        summary = ralph("run", "--provider=anthropic", "--base-url", server.url, "--max-usd=1").json
    models = [request.model for request in server.requests]
    assert models == ["claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"]
    assert 0 < Decimal(summary["usd_spent"]) < Decimal("0.05")
    assert ralph("metrics").json["cost_usd"] == summary["usd_spent"]


@pytest.mark.parametrize("concurrency", [1, 4, 64])
def test_with_100_gated_jobs_a_cap_of_40_calls_buys_20_results(ledger, concurrency):
    configure(ledger, GATED)
    seed(ledger, sections(100))
    summary = run(ledger, Scripted(), max_calls=40, concurrency=concurrency, pool=varied())
    assert summary.status_counts == {"committed": 20, "pending": 80}


def test_under_a_cap_escalated_jobs_are_finished_first(ledger):
    configure(ledger, GATED)
    seed(ledger, sections(100))

    def doubtful_at_t1(seen):
        return seen.good(confidence=0.1) if seen.request.tier is Tier.T1 else None

    summary = run(ledger, Scripted(doubtful_at_t1), max_calls=60, concurrency=16, pool=varied())
    assert summary.status_counts["committed"] >= 17


def test_cheap_drafts_do_not_pile_up_once_a_review_is_unaffordable(ledger):
    cheap = "[tiers.t1]\nprice = { input = 0, output = 1 }\n"
    configure(ledger, DOLLAR_A_CALL + cheap + GATED)
    seed(ledger, sections(100))
    counts = run(ledger, costing(100), max_usd=3, pool=varied()).status_counts
    assert counts == {"committed": 20, "pending": 80}


def test_tiers_run_in_batches_and_never_side_by_side(ledger):
    configure(ledger, GATED)
    seed(ledger, sections(100))
    pool, tiers = varied(), []

    def note(seen):
        assert not pool.in_flight or tiers[-1] is seen.request.tier
        tiers.append(seen.request.tier)

    run(ledger, Scripted(note), pool=pool)
    batches = [len(list(calls)) for _, calls in groupby(tiers)]
    assert len(batches) == 6 and min(batches[:4]) >= 32 and pool.most_in_flight == 4


def test_a_cap_raised_beside_a_run_brings_back_the_jobs_that_did_not_fit(ledger):
    seed(ledger, [section("huge", notes="x" * 50_000), *sections(3)])
    set_budget(ledger, max_input_chars=20_000)

    def raise_it(seen):
        if seen.ref == "s1":
            set_budget(ledger, max_input_chars=10**6)

    assert run(ledger, Scripted(raise_it), concurrency=1).stop_reason == "queue drained"


def test_no_draft_is_bought_that_could_never_be_reviewed(ledger):
    configure(ledger, DOLLAR_A_CALL + "[tiers.t1]\nprice = { input = 0, output = 1 }\n" + GATED)
    seed(ledger, sections(3))
    summary = run(ledger, costing(1), max_usd="0.5")
    assert summary.calls_used == 0 and "needs room for $1.00" in summary.stop_reason


def test_a_dollar_cap_set_beside_an_unpriced_run_ends_it_with_that_reason(ledger):
    seed(ledger, sections(3))
    summary = run(ledger, Scripted(lambda _: set_budget(ledger, max_usd=40) and None))
    assert summary.calls_used == 1 and "has no price" in summary.stop_reason
