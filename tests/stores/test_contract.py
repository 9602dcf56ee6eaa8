"""What every store must do."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from ralph import application as api
from ralph.adapters.store import open_store
from ralph.application import InputError, Ledger
from ralph.domain.dispatch.events import StopRequested
from ralph.projections.tables import JOBS
from support.campaigns import Scripted, assembly, section
from support.cluster import connect
from support.commands import ralph


@pytest.fixture
def seeded(ledger):
    api.seed(ledger, [section("a"), section("b"), assembly("all", ["a", "b"])])
    return ledger


def test_a_ledger_is_created_whole_or_not_at_all(ledger):
    with pytest.raises(ZeroDivisionError), ledger.transaction(create=True):
        _ = 1 / 0
    assert not ledger.store.exists()
    with pytest.raises(InputError, match="no ledger"):
        api.status(ledger)
    api.init(ledger)
    assert ledger.store.exists() and api.audit(ledger).clean


def test_a_write_that_fails_leaves_nothing(seeded):
    before = api.checkpoint(seeded)
    with pytest.raises(ZeroDivisionError), seeded.transaction() as transaction:
        transaction.append(StopRequested())
        _ = 1 / 0
    assert api.checkpoint(seeded) == before
    api.set_budget(seeded, max_calls=9)
    assert api.audit(seeded).clean


def test_a_snapshot_keeps_its_moment_and_holds_up_no_writer(seeded):
    with seeded.store.snapshot() as snapshot:
        size, heads = snapshot.size(), snapshot.heads()
        api.run(seeded, Scripted())
        assert (snapshot.size(), snapshot.heads()) == (size, heads)
        assert [row[0] for row in snapshot.events()] == [*range(size)]
        assert {row.status for row in snapshot.jobs()} == {"pending"}


def test_the_queries_agree_with_each_other_past_one_batch(ledger):
    api.seed(ledger, [section(f"é{number}") for number in range(2_100)])
    with open_store(ledger.store.address).snapshot() as snapshot:
        events, contents = [*snapshot.events()], [*snapshot.contents(None, None)]
        assert len(events) == snapshot.size() > 2_100
        assert [*snapshot.events(5, 9)] == events[5:9]
        assert [*snapshot.events(5)] == events[5:]
        assert [*snapshot.newest_events(2)] == events[:-3:-1]
        assert [*snapshot.stream("job/2100")] == events[-1:]
        assert snapshot.event_bytes(7) == events[7][4]
        assert all(snapshot.content(seq) == (salt, body) for seq, salt, body in contents)
        assert snapshot.content(0) is snapshot.event_bytes(10**9) is snapshot.job(0) is None
        assert snapshot.job(snapshot.id_of_ref("é41")).ref == "é41"
        assert [row.id for row in snapshot.jobs("pending", after=10, limit=2)] == [11, 12]
        assert [*snapshot.table(JOBS)] == [*snapshot.jobs()]
        assert snapshot.schema_differences() == snapshot.integrity_faults() == []


def test_writers_that_race_to_create_and_to_append_make_one_chain(ledger):
    def work(number):
        with Ledger(ledger.store.address) as own:
            for step in range(5):
                api.seed(own, [section(f"{number}-{step}")])

    with ThreadPoolExecutor(4) as threads:
        [*threads.map(work, range(4))]
    assert api.status(ledger)["status_counts"] == {"pending": 20}
    assert api.audit(ledger).clean


@pytest.mark.parametrize(
    "accident", ["DELETE FROM events", "UPDATE events SET topic = ''", "DELETE FROM content"]
)
def test_the_log_is_guarded_against_accidents(seeded, address, accident):
    database = sqlite3.connect(address) if seeded.path else connect(address)
    with closing(database), pytest.raises((sqlite3.Error, psycopg.Error), match="append-only"):
        database.execute(accident)


def test_the_run_lock_and_a_run_exclude_each_other(seeded):
    store = seeded.store
    assert not store.run_is_alive()
    with store.run_lock(), pytest.raises(InputError, match="held by another run"):
        api.run(seeded, Scripted())
    with store.lease() as lease:
        lease.hold("0" * 32, [])
        assert store.run_is_alive()
        with pytest.raises(InputError, match="held by another run"):
            api.redact(seeded, "a", reason="Asked to.")
    assert not store.run_is_alive()


def test_stop_holds_until_resume_and_is_no_row_of_the_ledger(seeded):
    seeded.store.signal_stop()
    assert api.status(seeded)["stop_requested"] and api.audit(seeded).clean
    assert api.run(seeded, Scripted()).calls_used == 0
    api.resume(seeded)
    assert api.run(seeded, Scripted()).status_counts == {"committed": 3}


def test_a_run_serves_only_its_tiers_and_needs_no_price_for_the_rest(seeded, tmp_path):
    seeded.config_file = tmp_path / "ralph.toml"
    seeded.config_file.write_text("[tiers.t1]\nprice = { input = 1, output = 1 }")
    del seeded.config
    first = api.run(seeded, Scripted(), tiers=["T1"], max_usd=5)
    assert first.status_counts == {"committed": 2, "pending": 1}
    assert first.stop_reason == "1 job left for tiers that this run does not serve"
    assert api.run(seeded, Scripted(), tiers=["T3"]).calls_used == 0
    assert api.run(seeded, Scripted(), tiers=["t2", "T3"]).status_counts == {"committed": 3}
    with pytest.raises(InputError, match="T1, T2 and T3"):
        api.run(seeded, Scripted(), tiers=["T4"])


def test_a_backup_is_a_sqlite_ledger_that_restores_into_the_store(ledger):
    with Ledger("source.db") as source:
        api.seed(source, [section("a"), assembly("all", ["a"])])
        api.run(source, Scripted(), max_calls=1)
        events = [*api.raw_events(source)]
        api.backup(source, "in.db")
    assert api.restore(ledger, "in.db").lost_events == 0
    assert api.run(ledger, Scripted()).status_counts == {"committed": 2}
    made = api.backup(ledger, "out.db")
    assert ralph("audit", "--db", "out.db", "--key", made.vkey).json["clean"]
    copied = [*api.raw_events(Ledger("out.db"))]
    assert copied == [*api.raw_events(ledger)] and copied[: len(events)] == events
    assert "is a copy of" in ralph("--db", "out.db", "budget", "--max-calls", 9, expect=1).err
    with pytest.raises(InputError, match="never overwrites"):
        api.restore(ledger, "in.db")
