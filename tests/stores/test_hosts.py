"""Several dispatchers on one ledger, each a process with a home of its own."""

import base64
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from ralph import application as api
from ralph.application import Ledger, VerificationError
from ralph.domain.dispatch.events import StopRequested
from support.campaigns import Scripted, Seen, answering, assembly, section
from support.cluster import Cluster, sql
from support.commands import ralph, start, wait_until
from support.cutting_proxy import CuttingProxy
from support.fake_time import FakeTimePool
from support.model_server import ModelServer

pytestmark = pytest.mark.interop

JOBS = 5_000
PLENTY = 10**9


@pytest.fixture(autouse=True)
def one_key(isolated, monkeypatch):
    monkeypatch.setenv("RALPH_SIGNING_KEY", base64.b64encode(os.urandom(32)).decode())


@pytest.fixture
def host():
    """Starts `ralph run`. The server can tell the host by the model that it asks for."""

    def started(name, server, *options, **variables):
        process = start(
            *("run", "--provider", "openai", "--base-url", server.url, "--api-key-env", ""),
            *("--model", name, "--concurrency", 8, "--max-input-chars", PLENTY),
            *("--max-calls", PLENTY, *options),
            env=os.environ | {"RALPH_HOME": str(Path(name).absolute()), **variables},
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield started


def finish(process, *codes):
    out, err = process.communicate(timeout=240)
    assert process.returncode in (codes or [0]), err
    return json.loads(out), err


def seed(ledger, count, max_calls=PLENTY):
    api.seed(ledger, [section(f"j{number}") for number in range(count)])
    api.set_budget(ledger, max_calls=max_calls, max_input_chars=PLENTY)


def events(ledger, kind):
    return [event for event in map(json.loads, api.raw_events(ledger)) if event["type"] == kind]


def calls_by_job(server):
    return Counter(Seen(request).ref for request in server.requests)


def assert_one_clean_chain(ledger, *homes):
    """Each host's own newest checkpoint is part of it."""
    held = [next(Path(home).glob("ledgers/*/checkpoint")) for home in homes]
    with Ledger(ledger.store.address, checkpoints=held) as auditor:
        assert api.audit(auditor).violations == []


def test_three_dispatchers_call_each_job_once_and_meet_the_shared_cap_exactly(shared_ledger, host):
    seed(shared_ledger, JOBS, max_calls=3_333)
    with ModelServer(answering()) as server:
        capped = [finish(each, 3)[0] for each in [host(name, server) for name in "abc"]]
        assert len(server.requests) == sum(run["calls_used"] for run in capped) == 3_333
        assert {run["ending"] for run in capped} == {"budget"}
        api.set_budget(shared_ledger, max_calls=JOBS)
        for each in [host(name, server) for name in "abc"]:
            finish(each, 0, 3)  # One may find the cap used up while the others' last calls are out.
    assert Counter(calls_by_job(server).values()) == {1: JOBS}
    assert {request.model for request in server.requests} == {*"abc"}
    assert api.status(shared_ledger)["status_counts"] == {"committed": JOBS}
    assert_one_clean_chain(shared_ledger, *"abc")


class Gate:
    """Holds back the replies to a host, so that it is sure to have calls out."""

    def __init__(self):
        self.closed, self.held, self._changed = set(), Counter(), threading.Condition()

    def respond(self, request):
        with self._changed:
            self.held[request.model] += request.model in self.closed
            self._changed.wait_for(lambda: request.model not in self.closed, 200)
        return Seen(request).good()

    def close(self, name):
        self.closed.add(name)
        wait_until(lambda: self.held[name] == 8)

    def open(self, name):
        with self._changed:
            self.closed.discard(name)
            self._changed.notify_all()


def test_a_kill_a_freeze_and_a_server_crash_lose_nothing_and_commit_nothing_twice(
    cluster, host, monkeypatch
):
    monkeypatch.setenv("RALPH_LEASE_SECONDS", "5")
    gate = Gate()
    with Cluster() as own, ModelServer(gate.respond) as server:
        monkeypatch.setenv("RALPH_DB", own.new_database())
        seed(ledger := Ledger(), JOBS)

        def calls_of(name):
            return sum(request.model == name for request in server.requests)

        steady, killed, frozen = (host(name, server) for name in ("steady", "killed", "frozen"))
        wait_until(lambda: min(map(calls_of, ("steady", "killed", "frozen"))) > 50)
        own.crash()
        own.start()
        before = len(server.requests)
        wait_until(lambda: len(server.requests) > before + 300)
        for name in ("steady", "killed", "frozen"):
            gate.close(name)
        assert events(ledger, "run.declared_dead") == []
        killed.kill()
        frozen.send_signal(signal.SIGSTOP)
        gate.open("killed"), gate.open("frozen")
        wait_until(lambda: len(events(ledger, "run.declared_dead")) == 2)
        before = calls_of("frozen")
        frozen.send_signal(signal.SIGCONT)
        wait_until(lambda: calls_of("frozen") > before + 50)
        gate.open("steady")
        finish(steady)
        summary, said = finish(frozen)

        assert "declared dead" in said and "8 late outcomes refused" in said
        assert summary["calls_used"] == calls_of("frozen")
        assert Counter(calls_by_job(server).values()) == {1: JOBS - 16, 2: 16}
        assert sorted(event["job"] for event in events(ledger, "job.committed")) == [
            *range(1, JOBS + 1)
        ]
        status = api.status(ledger)
        assert status["campaign_budget"]["calls_reserved"] == len(server.requests)
        assert status["orphaned_reservations"]["calls"] == 16
        assert_one_clean_chain(ledger, "steady", "frozen")
        ledger.close()


def test_a_run_that_comes_back_from_the_dead_keeps_within_its_own_cap(shared_ledger, host):
    seed(shared_ledger, 40)
    gate = Gate()

    def respond(request):  # The first call goes alone, and is answered.
        return gate.respond(request) if len(server.requests) > 1 else Seen(request).good()

    with ModelServer(respond) as server:
        gate.closed.add("a")
        frozen = host("a", server, "--max-calls", 12, RALPH_LEASE_SECONDS="2")
        wait_until(lambda: gate.held["a"] == 8)
        frozen.send_signal(signal.SIGSTOP)
        wait_until(lambda: not shared_ledger.store.run_is_alive())
        api.redact(shared_ledger, "j1", reason="Its call is still out.")
        gate.open("a")
        frozen.send_signal(signal.SIGCONT)
        summary, _ = finish(frozen, 3)
    assert summary["calls_used"] == len(server.requests) == 12
    assert summary["status_counts"]["committed"] == 4
    assert api.audit(shared_ledger).clean


HOLDER = """
import sys
from ralph.application import Ledger
from ralph.domain.dispatch.events import StopRequested
with Ledger().transaction() as transaction:
    transaction.append(StopRequested())
    print("holding", flush=True)
    sys.stdin.readline()
"""


@pytest.mark.parametrize("freezes", [True, False])
def test_a_frozen_holder_loses_the_write_lock_and_a_slow_one_keeps_it(shared_ledger, freezes):
    seed(shared_ledger, 1)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = os.environ | {"RALPH_LEASE_SECONDS": "3"}
    with (
        ThreadPoolExecutor() as threads,
        subprocess.Popen([sys.executable, "-c", HOLDER], env=env, text=True, **pipes) as holder,
    ):
        assert holder.stdout.readline() == "holding\n"
        if freezes:
            holder.send_signal(signal.SIGSTOP)
        write = threads.submit(api.set_budget, shared_ledger, max_calls=7)
        try:
            if freezes:
                write.result(60)
            else:
                with pytest.raises(TimeoutError):
                    write.result(4)
        finally:
            holder.send_signal(signal.SIGCONT)
        _, said = holder.communicate("\n")
        write.result(60)
    assert ("StorageError" in said) == freezes
    assert len(events(shared_ledger, "stop.requested")) == (not freezes)
    assert api.audit(shared_ledger).clean


def test_a_commit_of_unknown_outcome_loses_no_reply_and_repeats_no_call(cluster, url):
    seed(Ledger(url), 60)
    cuts = ["after", "before", None, "before", "after", "after", None] * 3
    client = Scripted()
    with (
        CuttingProxy(cluster.port, lambda: cuts.pop() if cuts else None) as proxy,
        Ledger(url.replace(f":{cluster.port}/", f":{proxy.port}/")) as ledger,
    ):
        summary = api.run(ledger, client, pool=FakeTimePool(), concurrency=3)
        assert cuts == [] and summary.status_counts == {"committed": 60}
        assert len(client.requests) == summary.calls_used == 60
        assert len(events(ledger, "call.finished")) == 60 and api.audit(ledger).clean


def test_a_critic_waits_for_the_drafts_of_a_live_run_and_stop_reaches_every_host(
    shared_ledger, host
):
    api.seed(shared_ledger, [assembly(f"j{number}") for number in range(20)])
    gate = Gate()
    gate.closed.add("worker")
    with ModelServer(gate.respond) as server:
        worker = host("worker", server, "--tier", "T1", "--tier", "T2")
        wait_until(lambda: gate.held["worker"])
        critic = host("critic", server, "--tier", "T3")
        assert "waiting for the work of other runs" in critic.stderr.readline()
        gate.open("worker")
        assert [finish(each)[0]["calls_used"] for each in (worker, critic)] == [20, 20]
        assert all(Seen(each).is_review == (each.model == "critic") for each in server.requests)

        followers = [host(name, server, "--follow") for name in "ab"]
        wait_until(lambda: len(events(shared_ledger, "run.started")) == 4)
        assert api.status(shared_ledger)["dispatcher"] == "running"
        assert "held by another run" in ralph("key", "rotate", expect=2).err
        ralph("stop")
        assert {finish(each)[0]["ending"] for each in followers} == {"stopped"}


def test_a_chain_passes_between_hosts_and_each_says_once_that_it_waits(shared_ledger, host):
    api.seed(shared_ledger, [assembly(f"j{n}", [f"j{n - 1}"] if n else []) for n in range(5)])
    gate = Gate()
    gate.closed.add("worker")
    with ModelServer(gate.respond) as server:
        runs = [host("worker", server, "--tier", "T2")]
        wait_until(lambda: gate.held["worker"])
        runs.append(host("critic", server, "--tier", "T3"))
        wait_until(lambda: len(events(shared_ledger, "run.started")) == 2)
        gate.open("worker")
        for summary, said in map(finish, runs):
            assert summary["calls_used"] == 5 and said.count("waiting for the work") == 1


def test_a_worker_leaves_the_critic_of_another_host_enough_of_the_cap(shared_ledger):
    api.seed(shared_ledger, [assembly(f"j{number}") for number in range(30)])
    api.set_budget(shared_ledger, max_calls=20)
    with ThreadPoolExecutor() as threads, Ledger() as other:
        critic = threads.submit(api.run, other, Scripted(), tiers=["T3"], follow=True)
        wait_until(lambda: events(shared_ledger, "run.started"))
        api.run(shared_ledger, Scripted(), tiers=["T2"])
        api.stop(shared_ledger)
        assert critic.result(60).status_counts["committed"] == 10


@pytest.mark.parametrize("key", ["", base64.b64encode(bytes(32)).decode()])
def test_a_new_host_without_the_key_is_told_where_it_goes(shared_ledger, monkeypatch, key):
    seed(shared_ledger, 1)
    monkeypatch.setenv("RALPH_HOME", "new-host")
    monkeypatch.setenv("RALPH_SIGNING_KEY", key)
    said = ralph("budget", "--max-calls", 9, expect=1).err
    assert "RALPH_SIGNING_KEY" in said and "--key" not in said


def test_a_host_with_other_rules_is_refused_until_they_are_recorded_on_purpose(shared_ledger):
    seed(shared_ledger, 1)
    Path("ralph.toml").write_text("[policy]\npass_risk = 0.2")
    with Ledger() as other:
        for command in (lambda: api.run(other, Scripted()), lambda: seed(other, 2)):
            with pytest.raises(api.InputError, match=r"would change the policy.*ralph init"):
                command()
        api.init(other)
        assert not api.run(other, Scripted()).work_left
    assert len(events(shared_ledger, "policy.set")) == 2


def test_a_failover_that_loses_commits_is_refused_and_a_restore_discloses_it(cluster):
    with Cluster() as own, Ledger(own.new_database()) as ledger:
        seed(ledger, 3)
        key = api.public_key(ledger).vkey
        own.crash()
        subprocess.run(["cp", "-a", own.data, own.folder / "replica"], check=True)
        own.start()
        api.run(ledger, Scripted())
        own.crash()
        shutil.rmtree(own.data)
        (own.folder / "replica").rename(own.data)
        own.start()
        with pytest.raises(VerificationError, match="rollback"):
            api.run(ledger, Scripted())
        ralph("backup", "--db", ledger.store.address, "--out", "survivor.db", "--key", key)
        assert ralph("restore", "survivor.db", "--db", own.new_database()).json["lost_events"] > 0


def test_a_writer_notices_the_loss_of_a_commit_that_it_had_yet_to_publish(shared_ledger, url):
    seed(shared_ledger, 1)
    [(size, note)] = sql(url, "SELECT (SELECT count(*) FROM events), note FROM head")
    with shared_ledger.writer() as writer:
        with writer.transaction("operator:test") as transaction:
            transaction.append(StopRequested())
        unguarded = "SET session_replication_role = replica"
        sql(url, f"{unguarded}; DELETE FROM events WHERE seq >= {size}")
        sql(url, "UPDATE head SET note = %s", [note])
        for _ in ("from memory", "folded again"):
            with (
                pytest.raises(VerificationError, match="rollback"),
                writer.transaction("operator:test"),
            ):
                pass


def test_a_run_waits_for_dollars_that_another_holds_and_may_give_back(url):
    Path("ralph.toml").write_text("[tiers.all]\nprice = { input = 1, output = 100 }")
    asked, answer = threading.Event(), threading.Event()

    def slowly(_):
        asked.set()
        answer.wait(60)

    with Ledger() as one, Ledger() as other, ThreadPoolExecutor() as threads:
        seed(one, 3)
        api.set_budget(one, max_usd="0.5")  # One worst case fits, and two do not.
        first = threads.submit(api.run, one, Scripted(slowly), max_calls=1)
        assert asked.wait(60)
        second = api.run(other, Scripted(), on_progress=lambda _: answer.set())
        assert (first.result(60).calls_used, second.calls_used) == (1, 2)
        assert second.status_counts == {"committed": 3}
