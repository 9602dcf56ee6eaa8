import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ralph.adapters.demo import DemoClient
from ralph.adapters.store.sqlite import SqliteStore
from ralph.application import audit, run
from support.campaigns import Scripted, section
from support.commands import in_terminal, ralph
from support.needs import shared

SECRET = "sk-ant-" + "a1B2" * 8
VERSION_1 = """
CREATE TABLE jobs (id INTEGER PRIMARY KEY, kind TEXT, tier TEXT, payload TEXT, status TEXT,
    attempts INTEGER, confidence REAL, result TEXT, parent_id INTEGER, updated REAL);
CREATE TABLE events (id INTEGER PRIMARY KEY, job_id INTEGER, event TEXT, detail TEXT, created REAL);
INSERT INTO events VALUES (1, 1, 'enqueued', '{}', 1.5);
"""


def execute(sql, *values):
    with closing(sqlite3.connect("old.db")) as old, old:
        return old.execute(sql, values).fetchall()


def restore(script):
    with closing(sqlite3.connect("old.db")) as old:
        old.executescript(f"PRAGMA synchronous=OFF; {script}")


@pytest.fixture
def sample():
    folder = shared("samples/original-dispatch")
    restore((folder / "dispatch.dump.sql").read_text())
    return folder


def version_1(*rows):
    restore(VERSION_1)
    for status, payload, result in rows:
        execute(
            "INSERT INTO jobs (kind, tier, payload, status, result) VALUES (?, ?, ?, ?, ?)",
            *("dossier_section", "T1_extract", payload, status, result),
        )


def payload(ref, **more):
    return json.dumps(section(ref, **more)["payload"])


def states():
    return {job["id"]: (job["status"], job["reason"]) for job in ralph("jobs").json}


def test_workers_keep_their_ids_lineages_and_results_and_nothing_commits(sample, ledger):
    before = Path("old.db").read_bytes()
    imported = ralph("import", "old.db").json
    old_status = json.loads((sample / "status.json").read_text())
    assert imported["source_head"] == old_status["event_log"]["chain_head"]
    assert (imported["source_version"], imported["source_events"]) == (2, 70)
    assert states() == dict.fromkeys([1, 2, 3, 4, 6, 7, 8, 12], ("needs_human", "imported")) | {
        5: ("superseded", "imported"),
        9: ("pending", None),
    }
    scout = ralph("show", "gnome-scout").json
    assert (scout["id"], scout["root_id"], scout["result"]) == (12, 5, None)
    assert [(scout["imported_result"],)] == execute("SELECT result FROM jobs WHERE id = 12")
    assert ralph("show", "moon-when").json["depends_on"] == [6, 8]
    assert audit(ledger).clean
    assert Path("old.db").read_bytes() == before


def test_the_sample_runs_on_after_a_retry(sample, ledger):
    ralph("import", "old.db")
    ralph("review", "retry", "--reason", "imported")
    summary = run(ledger, DemoClient())
    assert ralph("show", "moon-dossier").json["status"] == "committed"
    assert "imported" not in {reason for s, reason in states().values() if s != "superseded"}
    assert summary.campaign_budget["calls_reserved"] == 17 + summary.calls_used
    assert audit(ledger).clean


def test_seeding_the_same_manifest_afterwards_adds_nothing(sample):
    ralph("import", "old.db")
    seeded = ralph("seed", sample / "manifest.json").json
    assert (seeded["added"], seeded["unchanged"], seeded["jobs"]["gnome-scout"]) == (0, 9, 12)


def test_caps_and_spend_carry_over_and_bind(sample, ledger):
    execute("UPDATE campaign_budget SET max_calls = 18")
    ralph("import", "old.db")
    ralph("review", "retry", "--reason", "imported")
    assert run(ledger, DemoClient()).calls_used == 1
    budget = ralph("budget", "--max-usd", "5").json
    assert (budget["max_calls"], budget["max_input_chars"]) == (18, None)


@pytest.mark.parametrize("status", ["pending", "running", "awaiting_review"])
def test_an_unfinished_rework_is_pending_and_keeps_the_critics_objections(sample, status):
    execute("UPDATE jobs SET status = ? WHERE id = 12", status)
    ralph("import", "old.db")
    scout = ralph("show", "gnome-scout").json
    assert scout["status"] == "pending"
    assert "Gnome Works 1" in scout["retry_brief"]["critical_issues"][0]


def test_a_dependency_on_a_rework_or_a_critic_means_its_lineage(sample):
    execute(
        "INSERT INTO jobs (kind, tier, payload, root_id, created, updated) VALUES (?,?,?,15,0,0)",
        *("dossier_section", "T1_extract", payload("late")),
    )
    execute("INSERT INTO job_dependencies VALUES (15, 12), (15, 13), (15, 11)")
    ralph("import", "old.db")
    assert ralph("show", 15).json["depends_on"] == [5, 6]


@pytest.mark.parametrize(
    ("edit", "event"),
    [
        ("UPDATE events SET detail = '{}' WHERE id = 30", 30),
        ("UPDATE events SET detail = x'ff' WHERE id = 30", 30),
        ("DELETE FROM events WHERE id = 30", 31),
        ("UPDATE events SET row_hash = NULL, prev_hash = NULL WHERE id = 1", 1),
    ],
)
def test_a_broken_chain_is_refused_at_its_event(sample, ledger, edit, event):
    execute(edit)
    assert f"breaks at event {event}," in ralph("import", "old.db", expect=1).err
    assert not ledger.path.exists()


def test_version_1_imports_and_runs_on(ledger):
    version_1(("done", payload("a"), '{"old": 1}'), ("running", payload("b"), None))
    imported = ralph("import", "old.db").json
    assert (imported["source_version"], imported["source_head"]) == (1, None)
    assert states() == {1: ("needs_human", "imported"), 2: ("pending", None)}
    ralph("review", "retry", "--reason", "imported")
    assert run(ledger, Scripted()).status_counts == {"committed": 2, "superseded": 1}
    assert audit(ledger).clean


def test_rows_that_are_still_in_the_wal_are_imported():
    version_1(("pending", payload("a"), None))
    with closing(sqlite3.connect("old.db", isolation_level=None)) as old:
        old.execute("PRAGMA journal_mode=WAL")
        old.execute("UPDATE jobs SET status = 'done'")
        assert ralph("import", "old.db").json["status_counts"] == {"needs_human": 1}


@pytest.mark.parametrize(
    ("status", "bad", "cause"),
    [
        ("pending", payload("a", note=SECRET), "note looks like a credential"),
        ("pending", "{", "payload is not valid JSON"),
        ("pending", "[]", "should be an object"),
        ("pending", '{"task": "\\ud800"}', "job 1"),
        ("lost", payload("a"), "status"),
    ],
)
def test_a_refused_job_stops_the_import_unless_it_is_skipped(ledger, status, bad, cause):
    version_1((status, bad, None), ("pending", payload("b"), None))
    refused = ralph("import", "old.db", expect=2)
    assert cause in refused.err
    assert not ledger.path.exists()
    skipped = ralph("import", "old.db", "--skip-refused")
    assert cause in skipped.err
    assert states() == {2: ("pending", None)}
    assert SECRET not in refused.err + skipped.err + skipped.out
    assert SECRET.encode() not in ledger.path.read_bytes()


def test_a_refused_rework_takes_its_lineage_and_dependents_with_it(sample, ledger):
    execute("UPDATE jobs SET payload = ? WHERE id = 12", payload("a", password="x"))
    skipped = ralph("import", "old.db", "--skip-refused").json["skipped"]
    assert [problem.partition(":")[0] for problem in skipped] == ["job 12", "job 8", "job 9"]
    assert sorted(states()) == [1, 2, 3, 4, 6, 7]
    assert audit(ledger).clean


def test_a_secret_in_an_old_result_is_masked_and_reported(ledger):
    version_1(("done", payload("a"), json.dumps({"RESULT": SECRET})))
    assert ralph("import", "old.db").json["masked_results"] == [1]
    assert SECRET.encode() not in ledger.path.read_bytes()


def test_nothing_is_overwritten(ledger):
    version_1(("pending", payload("a"), None))
    ralph("import", "old.db")
    for target in (ledger.path, Path("old.db")):
        before = target.read_bytes()
        assert "never overwrites" in ralph("--db", target, "import", "old.db", expect=2).err
        assert target.read_bytes() == before


def test_a_database_with_a_live_run_is_refused():
    version_1(("running", payload("a"), None))
    with SqliteStore(Path("old.db")).run_lock():
        assert "stop that run first" in ralph("import", "old.db", expect=2).err


def test_the_wrong_file_gets_an_error_that_names_the_cause(ledger):
    Path("dump.sql").write_text(VERSION_1)
    ralph("--db", "other.db", "init")
    version_1(("pending", None, None))
    for file, cause in {
        "absent.db": "no such file",
        "dump.sql": "restore a dump first",
        "other.db": "ralph restore",
        "old.db": "row 1 of jobs is damaged: payload",
    }.items():
        assert cause in ralph("import", file, expect=2).err
    assert not ledger.path.exists()


def test_a_terminal_is_told_what_to_do_next():
    version_1(("done", payload("a"), None))
    assert "ralph review retry --reason imported" in in_terminal("import", "old.db")
