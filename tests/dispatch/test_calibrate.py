import json
import signal
from decimal import Decimal
from itertools import count
from pathlib import Path

import pytest

from ralph import prompts
from ralph.application import CallFailed, Ending, Failure, Ledger, Reply, Usage, run, seed
from ralph.application.dispatch.calibrating import calibrate
from ralph.domain.dispatch.corpus import read_corpus
from support.campaigns import Scripted, assembly, verdict
from support.commands import in_terminal, ralph
from support.fake_time import FakeTimePool
from support.model_server import ModelServer, Raw

TEXT = prompts.read("calibration.json")
IS_FLAWED = {
    case.critic_message().decode(): label.flawed
    for case, label in read_corpus(TEXT, "").for_critic()
}
CASES = len(IS_FLAWED)
FAIL = verdict("FAIL", 0.9, ["It is wrong."])
PRICED = "[tiers.t3]\nmax_tokens = 1000\nprice = { input = 10, output = 10 }\n"


def good(request):
    return FAIL if IS_FLAWED[request.user] else verdict()


def over_http(respond, *flags, expect):
    with ModelServer(respond) as server:
        where = ("--provider", "openai", "--base-url", server.url, "--model", "m")
        return ralph("calibrate", *where, *flags, expect=expect), server.requests


class Critic:
    """A good critic, except where `trouble(request)` gives a failure or another reply."""

    def __init__(self, trouble=lambda request: None):
        self.trouble, self.requests = trouble, []

    def complete(self, request):
        self.requests.append(request)
        if isinstance(answer := self.trouble(request), Exception):
            raise answer
        return answer or Reply(good(request), Usage(1000, 100))


def test_a_good_critic_meets_the_bar_at_one_call_a_case(ledger):
    ran, requests = over_http(good, expect=0)
    assert ran.json["release_bar_met"]
    assert ran.json["calls_used"] == len(requests) == CASES
    assert not ledger.path.exists()


@pytest.mark.parametrize(
    ("answer", "key"),
    [(verdict(), "critical_false_passes"), (FAIL, "false_fails"), ("no", "invalid_critic_outputs")],
)
def test_a_critic_with_one_answer_for_everything_misses_the_bar(answer, key):
    report = over_http(lambda _: answer, expect=1)[0].json
    assert report[key]
    assert not report["release_bar_met"]


def test_a_server_that_always_errors_halts_and_misses_the_bar():
    ran, requests = over_http(lambda _: Raw(500, {"error": "x"}), "--patience", 0, expect=4)
    assert not ran.json["release_bar_met"]
    assert len(requests) == 4


def test_a_bad_key_costs_one_call_and_leaves_no_file(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "wrong-key-123456")
    refusal = Raw(401, {"error": {"message": "wrong-key-123456 is not valid"}})
    ran, requests = over_http(lambda _: refusal, "--out", "seen.json", expect=4)
    assert len(requests) == 1
    assert "bad_key" in ran.err
    assert "wrong-key-123456" not in ran.out + ran.err
    assert not Path("seen.json").exists()


def test_the_critic_gets_what_a_run_sends_under_the_ledgers_thresholds(ledger):
    Path("ralph.toml").write_text("[policy]\npass_risk = 0.15\n")
    ralph("init")
    Path("ralph.toml").unlink()
    seed(ledger, [assembly("a")])
    run(ledger, production := Scripted())
    report = calibrate(ledger, critic := Critic(), limit=1)
    ours, theirs = critic.requests[0], production.requests[-1]
    assert (ours.system, ours.schema, ours.tier) == (theirs.system, theirs.schema, theirs.tier)
    assert [row.pass_risk for row in report.thresholds if row.in_force] == ["0.15"]


def test_a_limit_samples_across_strata_and_misses_the_bar():
    report = over_http(good, "--limit", 5, expect=1)[0].json
    assert len({c["stratum"] for c in report["per_case"] if c["outcome"] == "scored"}) == 5


def test_the_call_cap_holds():
    ran, requests = over_http(good, "--max-calls", 7, "--concurrency", 64, expect=3)
    assert len(requests) == ran.json["cases_scored"] == 7


@pytest.mark.parametrize("usage", [Usage(1000, 100), None])
def test_dollars_are_reserved_before_each_call_and_settled_after(usage):
    Path("ralph.toml").write_text(PRICED)
    critic = Critic(lambda request: Reply(good(request), usage))
    report = calibrate(Ledger(), critic, max_usd="0.30", concurrency=64, pool=FakeTimePool())
    assert report.ending is Ending.BUDGET
    assert Decimal(report.usd_spent) == Decimal("0.011") * report.calls_used * bool(usage)
    assert Decimal("0.2") < Decimal(report.usd_spent) + Decimal(report.usd_held) <= Decimal("0.3")


def test_a_dollar_cap_with_no_price_is_refused_before_any_call():
    ran, requests = over_http(good, "--max-usd", 1, expect=2)
    assert "tiers.t3.price" in ran.err
    assert not requests


def test_a_rate_limit_is_waited_out_and_not_held_against_the_critic(ledger):
    pool = FakeTimePool()
    limited = CallFailed(Failure.RATE_LIMITED, "slow down", retry_after=30)
    report = calibrate(ledger, Critic(lambda _: limited if pool.elapsed < 30 else None), pool=pool)
    assert (report.release_bar_met, report.calls_used) == (True, CASES + 1)
    assert pool.most_in_flight > 1


def test_a_wait_beyond_patience_halts(ledger):
    limited = CallFailed(Failure.RATE_LIMITED, "tomorrow", retry_after=86_400)
    report = calibrate(ledger, Critic(lambda _: limited), pool=FakeTimePool())
    assert (report.ending, report.calls_used) == (Ending.HALTED, 1)


def test_a_short_outage_costs_no_case(ledger):
    pool, down = FakeTimePool(), CallFailed(Failure.SERVER_ERROR, "502")
    report = calibrate(ledger, Critic(lambda _: down if 3 < pool.elapsed < 40 else None), pool=pool)
    assert report.cases_scored == CASES


def test_a_case_that_always_fails_is_an_error_and_blocks_no_other(ledger):
    poison, broken = next(iter(IS_FLAWED)), CallFailed(Failure.SERVER_ERROR, "500")
    critic = Critic(lambda request: broken if request.user == poison else None)
    report = calibrate(ledger, critic, pool=FakeTimePool())
    assert (report.invalid_critic_outputs, report.calls_used) == (1, CASES + 2)


def test_ctrl_c_keeps_the_answers_that_were_paid_for(ledger):
    calls = count(1)
    critic = Critic(lambda _: signal.raise_signal(signal.SIGINT) if next(calls) == 3 else None)
    report = calibrate(ledger, critic, out="seen.json", pool=FakeTimePool())
    assert report.ending is Ending.INTERRUPTED
    assert len(json.loads(Path("seen.json").read_text())["observations"]) == 3


def test_saved_observations_score_the_same_and_follow_new_thresholds():
    first = over_http(good, "--out", "seen.json", expect=0)[0].json
    again = ralph("calibrate", "--observations", "seen.json").json
    assert (again["per_case"], again["calls_used"]) == (first["per_case"], 0)
    assert Path("seen.json").stat().st_mode & 0o077 == 0
    Path("ralph.toml").write_text("[policy]\npass_risk = 0.05\n")
    assert "has changed" in ralph("calibrate", "--observations", "seen.json", expect=1).err
    shown = in_terminal("calibrate", "--observations", "seen.json")
    assert "in force" in shown
    assert "misses the release bar" in shown


def test_observations_fit_only_the_corpus_they_came_from():
    mine = json.loads(TEXT)
    del mine["cases"][0]
    Path("mine.json").write_text(json.dumps(mine))
    over_http(good, "--corpus", "mine.json", "--out", "seen.json", expect=0)
    ralph("calibrate", "--observations", "seen.json", "--corpus", "mine.json")
    assert "other cases" in ralph("calibrate", "--observations", "seen.json", expect=2).err
    assert "--out" in ralph("calibrate", "--observations", "mine.json", expect=2).err


@pytest.mark.parametrize(
    "flags", [("--out", "taken"), ("--out", "absent/x"), ("--limit", 0), ("--corpus", "taken")]
)
def test_bad_input_costs_no_call(flags):
    Path("taken").write_text("earlier answers")
    assert not over_http(good, *flags, expect=2)[1]
