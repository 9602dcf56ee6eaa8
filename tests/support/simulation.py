"""One seeded history of the real dispatcher and ledger on a fake clock, under every kind of fault.

The checks at the end read the raw events and add them up afresh, so they share no code with the
fold that they judge.
"""

import json
import random
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from ralph import application as api
from ralph.adapters.store.sqlite.recorder import LockedDatastore
from ralph.application import CallFailed, Failure, InputError, Reply, StorageError
from support.campaigns import Scripted, assembly, result, section, source, verdict
from support.fake_time import FakeTimePool

CONFIG = "tiers.all = { max_tokens = 1000, price = { input = 1, output = 100 } }\n"
UNFINISHED = {"pending", "running", "awaiting_review"}


class Crash(BaseException):
    """The process is gone. No handler of Ralph's may catch it."""


def quiet_ledger(folder):
    """Random withdrawals would fill the output with warnings about what rests on them."""
    config = folder / "ralph.toml"
    return api.Ledger(folder / "x.db", home=folder, config=config, on_warning=lambda _: None)


class History:
    def __init__(self, seed, folder):
        self.chance = random.Random(seed)
        self.folder = Path(folder)
        self.seen = Counter()
        """What this history went through, to show that the simulation is not idle."""
        self.fault_rate = self.chance.choice([0.1, 0.3, 0.6])
        self.crash_rate = self.chance.choice([0, 0.02, 0.1])
        self.specs = {}
        self.hopeless = {f"j{n}" for n in range(60) if self.chance.random() < 0.2}
        self.launched = set()
        self.acknowledged_refs, self.acknowledged_commits, self.redacted = set(), set(), set()
        self.approved = set()
        self.log_so_far = []
        self.drafts = 0
        gate = self.chance.choice(["", "kinds.dossier_section.gated = true\n"])
        (self.folder / "ralph.toml").write_text(CONFIG + gate)
        self.ledger = self.open()

    def open(self):
        return quiet_ledger(self.folder)

    def play(self):
        with patch.object(LockedDatastore, "locked", self.faulty(LockedDatastore.locked)):
            for _ in range(self.chance.randint(4, 14)):
                self.attempt(self.next_step())
                self.check_log_only_grew()
        self.drain()
        self.check()

    def next_step(self):
        """Half are commands at random. The others keep work flowing for the faults to hit."""
        if not self.acknowledged_refs:
            return self.seed
        if self.chance.random() < 0.5:
            return self.some_command()
        now = api.status(self.ledger)
        if "needs_human" in now["status_counts"] and self.chance.random() < 0.4:
            return self.chance.choice([self.retry, self.revise])
        if not UNFINISHED & now["status_counts"].keys():
            return self.seed
        return self.resume if now["stop_requested"] and self.chance.random() < 0.7 else self.run

    # Faults

    def faulty(self, real):
        @contextmanager
        def locked(datastore):
            with real(datastore) as view:
                before = view.connection.total_changes
                yield view
                wrote = view.connection.total_changes > before
                self.maybe_fail(wrote, "before")
            self.maybe_fail(wrote, "after")

        return locked

    def maybe_fail(self, wrote, when):
        if wrote and self.chance.random() < self.crash_rate:
            fault = self.chance.choice([Crash, Crash, StorageError])
            self.seen[f"{fault.__name__} {when} commit"] += 1
            raise fault("injected")

    def attempt(self, step):
        try:
            step(self.ledger)
            self.seen[step.__name__] += 1
        except InputError:
            self.seen["refused command"] += 1
        except Crash, StorageError:
            self.ledger.close()
            self.ledger = self.open()

    def answer(self, seen):
        chance = self.chance
        if chance.random() < 0.15:
            with suppress(Crash, StorageError, InputError), self.open() as another_process:
                self.some_command()(another_process)
                self.seen["command beside a run"] += 1
        if seen.ref in self.hopeless and not (seen.is_review or "operator_note" in seen.brief):
            return "{}"
        if chance.random() < self.fault_rate:
            return self.bad_answer(seen)
        return self.good_answer(seen)

    def bad_answer(self, seen):
        chance = self.chance
        self.seen["bad answer"] += 1
        if chance.random() < 0.5:
            wait, unbilled = chance.choice([None, None, 2]), chance.random() < 0.5
            return CallFailed(chance.choice([*Failure]), "bad", retry_after=wait, unbilled=unbilled)
        if seen.is_review:
            refusals = [
                verdict(word, 0.1, ["No."]) for word in ("FAIL", "CONDITIONAL_PASS", "PASS")
            ]
            return chance.choice([*refusals, verdict("PASS", 0.3), "{"])
        return chance.choice(
            ["", seen.good(quote="a passage nobody wrote"), Reply(seen.good(confidence=0.2))]
        )

    def good_answer(self, seen):
        if seen.is_review:
            self.approved.add(json.dumps(seen.message["work_product"], sort_keys=True))
        self.drafts += 1
        return seen.good(statement=f"Draft {self.drafts}.")

    # What an operator does

    def some_command(self):
        commands = (self.seed, self.update, self.retry, self.revise, self.withdraw, self.budget)
        return self.chance.choice([*commands, self.stop, self.resume, self.rotate, self.redact])

    def some_ref(self):
        return self.chance.choice(sorted(self.acknowledged_refs))

    def seed(self, ledger):
        known, new = sorted(self.acknowledged_refs), []
        for _ in range(self.chance.randint(1, 8)):
            upstream = self.chance.sample(known, min(len(known), self.chance.randint(0, 2)))
            known.append(ref := f"j{len(self.specs)}")
            self.specs[ref] = self.chance.choice([section, assembly])(ref, upstream)
            new.append(self.specs[ref])
        self.acknowledged_refs.update(api.seed(ledger, new).jobs)

    def update(self, ledger):
        spec = self.specs[self.some_ref()]
        spec["payload"]["revision"] = self.chance.randrange(10**6)
        api.seed(ledger, [spec], update=True)

    def retry(self, ledger):
        api.retry(ledger, self.chance.choice([None, [self.some_ref()]]), note="Again.")

    def revise(self, ledger):
        parked = [job.ref for job in api.jobs(ledger, "needs_human") if job.attempts]
        ref = self.chance.choice(parked or [self.some_ref()])
        text = result(self.specs[ref]["kind"], {"evidence": [source(ref)]}, statement="By hand.")
        api.revise(ledger, ref, json.loads(text))

    def withdraw(self, ledger):
        api.withdraw(ledger, self.some_ref())

    def budget(self, ledger):
        used = api.status(ledger)["campaign_budget"]
        dollars = float(used["usd_spent"]) + float(used["usd_held"]) + self.chance.random()
        calls = used["calls_reserved"] + self.chance.randint(0, 15)
        api.set_budget(ledger, max_calls=calls, max_usd=round(dollars, 3))

    def stop(self, ledger):
        api.stop(ledger)

    def resume(self, ledger):
        api.resume(ledger)

    def rotate(self, ledger):
        api.rotate_key(ledger)

    def redact(self, ledger):
        api.redact(ledger, ref := self.some_ref(), reason="Asked to.")
        self.redacted.add(ref)

    def run(self, ledger, script=None):
        limits = {"max_calls": self.chance.randint(1, 40), "patience": 5} if script is None else {}
        pool = FakeTimePool(lambda: self.chance.uniform(0.01, 0.2))
        launch = pool.launch

        def checked_launch(call, client, request):
            self.check_reserved(call, request)
            launch(call, client, request)

        def note_commits(progress):
            done = (call.job_id for call in progress.calls if call.status == "committed")
            self.acknowledged_commits.update(done)

        pool.launch = checked_launch
        client, concurrency = Scripted(script or self.answer), self.chance.randint(1, 8)
        api.run(
            ledger, client, concurrency=concurrency, pool=pool, on_progress=note_commits, **limits
        )

    def drain(self):
        if not self.acknowledged_refs:
            self.seed(self.ledger)
        api.resume(self.ledger)
        api.set_budget(self.ledger, max_calls=10**6, max_usd=10**5)
        self.run(self.ledger, self.good_answer)

    # What must hold

    def query(self, sql, *values):
        with closing(sqlite3.connect(f"{self.ledger.path.as_uri()}?mode=ro", uri=True)) as database:
            return [json.loads(data) for (data,) in database.execute(sql, values)]

    def check_reserved(self, call, request):
        (event,) = self.query("SELECT state FROM events WHERE seq = ?", call)
        assert event["type"] == "call.reserved" and call not in self.launched
        assert event["input_chars"] == len(request.system) + len(request.user)
        self.launched.add(call)

    def check_log_only_grew(self):
        if self.ledger.path.exists():
            log = self.query("SELECT state FROM events ORDER BY seq")
            assert log[: len(self.log_so_far)] == self.log_so_far
            self.log_so_far = log

    def check(self):
        self.check_log_only_grew()
        findings = api.audit(self.ledger)
        assert findings.clean, findings.violations
        check_caps(self.log_so_far)
        jobs = api.jobs(self.ledger)
        assert not UNFINISHED & {job.status for job in jobs}, "the queue did not drain"
        current = Counter(job.ref for job in jobs if job.status != "superseded")
        assert set(current.values()) == {1} and self.acknowledged_refs <= current.keys()
        self.check_commits({job.id for job in jobs if job.status == "committed"})
        self.check_results()
        stored = b"".join(file.read_bytes() for file in self.folder.glob("x.db*"))
        assert not any(f'"Describe {ref}"'.encode() in stored for ref in self.redacted)

    def check_commits(self, committed):
        """A result that was reported as committed goes only by a person's decision."""
        undone = {
            event["job"]
            for event in self.log_so_far
            if event["type"] in ("job.withdrawn", "job.superseded")
            and event["actor"].startswith("operator:")
        }
        assert self.acknowledged_commits - undone <= committed

    def check_results(self):
        gates_sections = "gated" in (self.folder / "ralph.toml").read_text()
        for record in api.results(self.ledger):
            text = json.dumps(record["result"], sort_keys=True)
            if gates_sections or record["kind"] == "dossier_assemble" or "By hand." in text:
                assert text in self.approved, "it committed without the critic's acceptance"
            self.seen["result"] += 1


def check_caps(log):
    limits, calls, dollars = {}, Counter(), Counter()
    run_of_job, held = {}, {}
    for event in log:
        match event["type"]:
            case "budget.set" | "run.started":
                limits[event.get("run", "campaign")] = event["limits"]
            case "job.claimed":
                run_of_job[event["job"]] = event["run"]
            case "call.reserved":
                held[event["seq"]] = run_of_job[event["job"]], event["nanousd"]
                for scope in ("campaign", run_of_job[event["job"]]):
                    calls[scope] += 1
                    dollars[scope] += event["nanousd"]
                    assert calls[scope] <= limits[scope].get("max_calls", calls[scope])
                    assert dollars[scope] <= limits[scope].get("max_nanousd", dollars[scope])
            case "call.finished":
                run, reserved = held.pop(event["call"])
                for scope in ("campaign", run):
                    dollars[scope] += event.get("nanousd", reserved) - reserved


def simulate(seed):
    """Returns what the history went through. A failure names the seed that reproduces it."""
    random.seed(seed)  # The dispatcher's jitter.
    with tempfile.TemporaryDirectory() as folder:
        history = History(seed, folder)
        try:
            history.play()
        except Exception as error:
            error.add_note(f"Reproduce it with: python tests/soak/histories.py {seed} 1")
            raise
        finally:
            history.ledger.close()
    return history.seen
