"""Random seeds, replies, failures, decisions and restarts never break an invariant."""

import json
import random
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from ralph import application as api
from ralph.application import CallFailed, Failure, InputError
from ralph.application.ledger.history import History
from ralph.projections.summary import summarise
from support.campaigns import Scripted, assembly, result, section, source, verdict
from support.fake_time import FakeTimePool
from support.simulation import quiet_ledger

PRICED = "tiers.all = { max_tokens = 1000, price = { input = 1, output = 100 } }\n"


class Crash(BaseException):
    pass


class CrashingPool(FakeTimePool):
    def __init__(self, chance, waits_until_crash):
        super().__init__(lambda: chance.uniform(0.01, 0.3))
        self._waits_left = waits_until_crash

    def wait(self, seconds):
        self._waits_left -= 1
        if self._waits_left == 0:
            raise Crash
        return super().wait(seconds)


class Campaigns(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        (self.folder / "ralph.toml").write_text(PRICED)
        self.ledger = self.open()
        self.refs = []
        self.requests = 0
        self.drafts = 0
        self.approved = set()
        """The text of each result that the scripted critic really accepted."""

    def open(self):
        return quiet_ledger(self.folder)

    def teardown(self):
        self.ledger.close()
        shutil.rmtree(self.folder)

    def answer(self, seen, chance):
        self.requests += 1
        self.drafts += 1
        roll = chance.random()
        if roll < 0.15:
            return CallFailed(chance.choice([*Failure]), "scripted", unbilled=chance.random() < 0.5)
        if roll < 0.3:
            misquoted = result(seen.kind, seen.payload, quote="a passage nobody wrote")
            return chance.choice(["", "[1", verdict("PASS", 0, ["Odd."]), misquoted])
        if not seen.is_review:
            return seen.good(confidence=chance.choice([0.2, 0.9, 0.9]), statement=f"#{self.drafts}")
        if roll < 0.55:
            return verdict(chance.choice(["FAIL", "CONDITIONAL_PASS"]), 0.1, ["Wrong."])
        self.approved.add(json.dumps(seen.message["work_product"], sort_keys=True))
        return verdict()

    @initialize(chance=st.randoms(use_true_random=True))
    def begin(self, chance):
        self.seed_some(chance)

    @rule(chance=st.randoms(use_true_random=True))
    def seed_some(self, chance):
        jobs = []
        for _ in range(chance.randint(1, 4)):
            upstream = chance.sample(self.refs, min(len(self.refs), chance.randint(0, 2)))
            self.refs.append(f"j{len(self.refs)}")
            jobs.append(chance.choice([section, assembly])(self.refs[-1], upstream))
        api.seed(self.ledger, jobs)

    @rule(
        seed=st.integers(),
        concurrency=st.integers(1, 8),
        max_calls=st.integers(1, 30),
        crash_after=st.integers(0, 8),
    )
    def run(self, seed, concurrency, max_calls, crash_after):
        chance, before = random.Random(seed), self.requests
        client = Scripted(lambda seen: self.answer(seen, chance))
        pool = CrashingPool(chance, crash_after)
        try:
            limits = {"concurrency": concurrency, "max_calls": max_calls, "patience": 3}
            api.run(self.ledger, client, pool=pool, **limits)
        except Crash:
            self.restart()
        assert self.requests - before <= max_calls

    @rule()
    def restart(self):
        self.ledger.close()
        self.ledger = self.open()

    @rule(calls=st.integers(0, 40), cents=st.integers(0, 200))
    def set_caps(self, calls, cents):
        used = api.status(self.ledger)["campaign_budget"]
        dollars = float(used["usd_spent"]) + float(used["usd_held"]) + (cents + 1) / 100
        api.set_budget(self.ledger, max_calls=used["calls_reserved"] + calls, max_usd=dollars)

    @rule(which=st.integers(0, 99), action=st.sampled_from(["retry", "all", "revise", "withdraw"]))
    def decide(self, which, action):
        ref = self.refs[which % len(self.refs)]
        with suppress(InputError):
            if action == "withdraw":
                api.withdraw(self.ledger, ref)
            elif action == "revise":
                kind, message = api.show(self.ledger, ref).kind, {"evidence": [source(ref)]}
                api.revise(self.ledger, ref, json.loads(result(kind, message, statement="Mine.")))
            else:
                api.retry(self.ledger, [ref] if action == "retry" else None)

    @invariant()
    def live_state_equals_replayed_state(self):
        trust = self.ledger.trust()
        with self.ledger.store.snapshot() as snapshot:
            replayed = History(snapshot, trust).fold()
        with self.ledger.transaction() as live:
            assert live.campaign.jobs == replayed.campaign.jobs
            assert live.campaign.calls == replayed.campaign.calls
            assert summarise(live.state) == summarise(replayed)

    @invariant()
    def budgets_hold(self):
        used = api.status(self.ledger)["campaign_budget"]
        assert self.requests == used["calls_reserved"] <= used["max_calls"]
        assert float(used["usd_spent"]) + float(used["usd_held"]) <= float(used["max_usd"] or "inf")

    @invariant()
    def the_audit_is_clean_and_nothing_gated_commits_without_its_verdict(self):
        records = list(api.results(self.ledger))
        assert len({record["ref"] for record in records}) == len(records)
        for record in records:
            text = json.dumps(record["result"], sort_keys=True)
            if record["kind"] == "dossier_assemble" or "Mine." in text:
                assert text in self.approved


TestCampaigns = Campaigns.TestCase
TestCampaigns.settings = settings(max_examples=20, stateful_step_count=16)
