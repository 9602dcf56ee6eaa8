"""Real commands on a disk that is really full or read-only, and under a clock that jumps."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from ralph.adapters.keyring import Keyring
from support.campaigns import answering, section
from support.commands import ralph, start, write_manifest
from support.custody import vkey, work
from support.hard_days import Clock, Disk, Forked, die_at, drafts, finished
from support.model_server import ModelServer

pytestmark = pytest.mark.interop


@pytest.fixture
def disk():
    small = Disk("disk")
    yield small
    small.close()


def move_onto(disk, monkeypatch, *suffixes):
    for suffix in ("", *suffixes):
        shutil.move(f"ralph.db{suffix}", disk.seen)
    monkeypatch.setenv("RALPH_DB", str(disk.path / "ralph.db"))


def options(server):
    return ["--provider=openai", "--base-url", server.url, "--model=m", "--concurrency=1"]


def test_a_ledger_on_a_full_disk_can_be_stopped_and_backed_up_and_takes_no_half_seed(
    disk, monkeypatch
):
    work("a")
    move_onto(disk, monkeypatch)
    disk.fill()
    assert "disk is full" in disk.ralph("seed", write_manifest([section("b")]), expect=4).err
    disk.ralph("stop", expect=4)
    assert (disk.seen / "ralph.db.stop").exists()
    disk.ralph("backup", "--out", "backup.db")
    assert ralph("--db", "backup.db", "status").json["status_counts"] == {"committed": 1}
    disk.make_room()
    disk.ralph("seed", "jobs.json")


def test_a_run_holds_its_paid_replies_until_there_is_room(disk, monkeypatch):
    monkeypatch.setenv("RALPH_DB", str(disk.path / "ralph.db"))
    disk.ralph("seed", write_manifest([section(ref) for ref in "abc"]))
    with ModelServer(answering(lambda seen: disk.fill() if seen.ref == "b" else None)) as server:
        running = disk.start("run", *options(server))
        assert any("cannot write" in line for line in iter(running.stderr.readline, ""))
        disk.make_room()
        assert finished(running).json["status_counts"] == {"committed": 3}
    assert len(server.requests) == 3 and disk.ralph("audit").json["clean"]


def test_a_full_destination_spares_the_old_export_and_backup(disk):
    work("a")
    commands = {"notes.jsonl": ["export", "--force"], "backup.db": ["backup", "--force"]}
    for name, command in commands.items():
        ralph(*command, "--out", name)
        shutil.copy(name, disk.seen)
    disk.fill()
    before = {file.name: file.read_bytes() for file in disk.seen.iterdir()}
    for name, command in commands.items():
        assert f"disk/{name}: " in disk.ralph(*command, "--out", f"disk/{name}", expect=4).err
    assert {file.name: file.read_bytes() for file in disk.seen.iterdir()} == before


def test_a_full_home_loses_no_work_and_names_no_key_that_it_could_not_keep(disk, monkeypatch):
    monkeypatch.setenv("RALPH_HOME", str(disk.path))
    disk.ralph("init")
    first = disk.ralph("key", "show").json["vkey"]
    disk.fill()
    disk.ralph("--db", "other.db", "init", expect=4)
    disk.ralph("key", "rotate", expect=4)
    assert "has recorded" in disk.ralph("seed", write_manifest([section("a")]), expect=4).err
    with ModelServer(answering()) as server:
        assert "has recorded" in disk.ralph("run", *options(server), expect=4).err
    assert ralph("status", "--key", first).json["status_counts"] == {"committed": 1}
    assert ralph("key", "show", "--key", first).json["vkey"] == first
    assert not Path("other.db").exists() and not drafts(disk.seen)
    disk.make_room()
    disk.ralph("seed", "jobs.json")
    (checkpoint,) = disk.seen.glob("ledgers/*/checkpoint")
    assert checkpoint.read_text() == ralph("checkpoint", "--key", first).out


@pytest.mark.parametrize("side_files", [(), ("-wal",), ("-wal", "-shm")], ids="+".join)
def test_a_ledger_in_a_read_only_folder_is_read_whole(disk, monkeypatch, side_files):
    work("a")
    crash = die_at(Keyring, "advance") if side_files else lambda: None
    Forked("log", "budget", "--max-calls", 7, prepare=crash).wait()
    key = vkey()
    move_onto(disk, monkeypatch, *side_files)
    disk.make_read_only()
    disk.ralph("backup", "--out", "backup.db")
    assert (
        ralph("--db", "backup.db", "status", "--key", key).json["campaign_budget"]["max_calls"] == 7
    )
    assert "Read-only" in disk.ralph("budget", "--max-calls", 8, expect=4).err


def test_clock_jumps_neither_end_a_run_nor_trouble_audit_and_replay():
    ralph("seed", write_manifest([section(ref) for ref in "abcd"]))
    clock, jumps = Clock(), {"b": "+400d", "c": "-400d", "d": "+0"}

    def jump(seen):
        clock.set(jumps.get(seen.ref, "+0"))

    with ModelServer(answering(jump)) as server:
        summary = finished(start("run", *options(server), env=clock.env)).json
    assert (summary["status_counts"], summary["calls_used"]) == ({"committed": 4}, 4)
    years = {event["at"][:4] for event in ralph("events", "--raw").lines}
    assert len(years) >= 3
    for offset in ("+4000d", "-4000d"):
        clock.set(offset)
        assert finished(start("audit", env=clock.env)).json["clean"]
    # A time selects the history up to the first event that is dated later.
    for days, committed in ((1, 1), (401, 4)):
        at = (datetime.now(UTC) + timedelta(days)).isoformat()
        assert ralph("replay", "--at", at).json["status_counts"]["committed"] == committed
