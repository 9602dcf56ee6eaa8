"""Honest use never forks, leaks or half-writes a ledger."""

import base64
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from ralph.application import (
    Ledger,
    VerificationError,
    audit,
    enqueue,
    raw_events,
    run,
    seed,
    set_budget,
)
from ralph.domain.ledger.checkpoint import Checkpoint
from support.campaigns import Scripted, section
from support.commands import ralph, start, write_manifest


@pytest.fixture
def seeded():
    ralph("seed", write_manifest([section("a")]))


def test_every_file_is_owner_only_whatever_the_umask(ledger, tmp_path):
    former = os.umask(0)
    try:
        seed(ledger, [section("a")])
        run(ledger, Scripted())
        ralph("stop")
    finally:
        os.umask(former)
    made = list(tmp_path.rglob("*"))
    assert {"ralph.db", "ralph.db-wal", "ralph.db.stop", "checkpoint"} <= {p.name for p in made}
    assert [path for path in made if path.stat().st_mode & 0o077] == []


def test_events_hold_no_content_and_no_plain_hash_of_it(ledger):
    seed(ledger, [section("a", task="same"), section("b", task="same", evidence=[])])
    seed(ledger, [section("c", task="same", evidence=[])])
    log = b"\n".join(raw_events(ledger))
    assert b"Oslo" not in log and b"same" not in log
    commitments = [event["content"] for event in ralph("events", "--limit", 2).json]
    assert commitments[0] != commitments[1]


@pytest.mark.parametrize("table", ["events", "content"])
@pytest.mark.parametrize(
    "statement",
    ["UPDATE {0} SET seq = seq", "DELETE FROM {0}", "REPLACE INTO {0} SELECT * FROM {0}"],
)
def test_triggers_catch_accidents(seeded, table, statement):
    refused = pytest.raises(sqlite3.IntegrityError, match="append-only")
    with closing(sqlite3.connect("ralph.db")) as database, refused:
        database.execute(statement.format(table))


def test_a_copy_cannot_be_written_while_its_original_exists(seeded):
    shutil.copy("ralph.db", "copy.db")
    assert ralph("--db", "copy.db", "audit").json["clean"]
    assert "is a copy of" in ralph("--db", "copy.db", "budget", "--max-calls", 9, expect=1).err
    ralph("budget", "--max-calls", 9)


def test_a_moved_ledger_goes_on_and_its_old_place_is_free(seeded):
    Path("ralph.db").rename("moved.db")
    ralph("--db", "moved.db", "budget", "--max-calls", 9)
    ralph("seed", "jobs.json")
    assert ralph("--db", "moved.db", "audit").json["clean"] and ralph("audit").json["clean"]


def test_an_open_writer_notices_that_its_file_has_moved(ledger):
    seed(ledger, [section("a")])
    seed(ledger, [section("b")])
    ledger.path.rename("moved.db")
    with pytest.raises(VerificationError, match="moved"):
        set_budget(ledger, max_calls=9)


def test_a_symlink_is_the_same_ledger_with_the_same_stop_file(seeded, ledger):
    Path("link.db").symlink_to("ralph.db")
    ralph("--db", "link.db", "stop")
    assert run(ledger, Scripted()).stop_reason == "stop file present"


def test_a_hard_linked_ledger_is_not_written(seeded):
    os.link("ralph.db", "twin.db")
    assert "hard link" in ralph("budget", "--max-calls", 9, expect=2).err


def test_a_leftover_wal_blocks_creation():
    Path("ralph.db-wal").write_bytes(b"the last writes of another database")
    assert "-wal" in ralph("init", expect=2).err
    assert not Path("ralph.db").exists()


def test_an_origin_names_one_ledger_only():
    assert ralph("init", "--origin", "example.org/x").json["origin"] == "example.org/x"
    again = ralph("--db", "second.db", "init", "--origin", "example.org/x", expect=2)
    assert "already names" in again.err
    assert "no space" in ralph("--db", "third.db", "init", "--origin", "a b", expect=2).err


@pytest.mark.parametrize("name", ["a b?c#d%20.db", "é/new folder/x.db", ":memory:"])
def test_odd_paths_are_taken_literally(name):
    ralph("--db", name, "init")
    assert Path(name).is_file() and ralph("audit", "--db", name).json["clean"]


def test_a_supplied_key_signs_and_is_never_stored(monkeypatch, tmp_path):
    monkeypatch.setenv("RALPH_SIGNING_KEY", base64.b64encode(os.urandom(32)).decode() + "\n")
    ralph("init")
    assert list(tmp_path.rglob("*.pem")) == []
    monkeypatch.setenv("RALPH_HOME", str(tmp_path / "a fresh container"))
    ralph("budget", "--max-calls", 9)
    monkeypatch.delenv("RALPH_SIGNING_KEY")
    assert ralph("audit").json["assurance"] == "signed"
    assert "private key" in ralph("budget", "--max-calls", 8, expect=1).err


def test_a_bad_supplied_key_is_named_and_not_echoed(monkeypatch):
    monkeypatch.setenv("RALPH_SIGNING_KEY", "hunter2")
    error = ralph("init", expect=2).err
    assert "RALPH_SIGNING_KEY" in error and "hunter2" not in error


def test_an_auditor_needs_only_the_public_key(seeded, monkeypatch, tmp_path):
    vkey = ralph("key", "show").json["vkey"]
    monkeypatch.setenv("RALPH_HOME", str(tmp_path / "nothing here"))
    assert ralph("audit", expect=1).json["assurance"] == "none"
    assert "unverified" in ralph("status").err
    assert ralph("audit", "--key", vkey).json["clean"]
    assert not (tmp_path / "nothing here").exists()


def test_the_outside_checkpoint_only_moves_forward(seeded, ledger):
    older = Checkpoint.parse(ralph("checkpoint").out.encode())
    ralph("budget", "--max-calls", 9)
    ledger.keyring.advance(older)
    assert ledger.keyring.checkpoint(older.origin).size == older.size + 1


def test_the_eventsourcing_library_ignores_the_environment(monkeypatch, ledger):
    monkeypatch.setenv("COMPRESSOR_TOPIC", "zlib")
    monkeypatch.setenv("PERSISTENCE_MODULE", "no.such.module")
    seed(ledger, [section("a")])
    assert audit(ledger).clean


def test_writers_that_race_to_create_and_append_make_one_chain():
    manifests = [write_manifest([section(f"p{n}")], f"{n}.json") for n in range(3)]
    processes = [start("seed", manifest) for manifest in manifests]
    with Ledger() as shared, ThreadPoolExecutor(4) as threads:
        added = threads.map(lambda n: enqueue(shared, "scout", {"task": f"t{n}"}), range(40))
        assert len(set(added)) == 40
    assert [process.communicate() and process.returncode for process in processes] == [0, 0, 0]
    assert ralph("status").json["status_counts"] == {"pending": 43}
    assert ralph("audit").json["clean"]
