"""Kills, links, moves and closed streams. The long versions are in soak/."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ralph.adapters import files
from ralph.adapters.keyring import Keyring
from ralph.application import Ledger, VerificationError, run, seed
from support.campaigns import Scripted, section
from support.commands import ralph, start, wait_until, write_manifest
from support.custody import work
from support.hard_days import Forked, die_at, drafts, holding


def killed_at(owner, name, *arguments):
    assert Forked("victim", *arguments, prepare=die_at(owner, name)).wait() == -signal.SIGKILL


def test_a_killed_backup_spares_the_old_one_and_the_next_clears_its_draft():
    work()
    ralph("backup", "--out", "monday.db")
    old = Path("monday.db").read_bytes()
    killed_at(os, "replace", "backup", "--out", "monday.db", "--force")
    assert drafts(".") and Path("monday.db").read_bytes() == old
    ralph("backup", "--out", "tuesday.db")
    assert not drafts(".")


def test_redaction_reaches_what_a_killed_backup_left_in_another_folder():
    work("a")
    Path("far").mkdir()
    killed_at(os, "replace", "backup", "--out", "far/backup.db")
    assert holding("firm a", "far")
    ralph("redact", "a", "--reason", "asked to", "--yes")
    assert not holding("firm a", "far")


def test_a_killed_creation_leaves_no_ledger_and_the_next_clears_its_drafts():
    killed_at(os, "replace", "seed", write_manifest([section("a")]))
    assert drafts("ralph-home") and not Path("ralph.db").exists()
    ralph("seed", "jobs.json")
    assert not drafts(".")


def test_a_sweep_spares_a_live_draft_and_whatever_is_not_a_draft():
    Path("mine").mkdir()
    Path("mine/notes").touch()
    Path(".ralph-draft-0123456789ab").symlink_to("mine")
    with files.replacing(Path("slow")) as file:
        files.write_atomically(Path("quick"), b"")
        file.write(b"whole")
    assert Path("slow").read_bytes() == b"whole" and Path("mine/notes").exists()


def test_a_file_with_the_longest_name_can_be_written():
    files.write_atomically(Path("n" * 255), b"whole")
    assert Path("n" * 255).read_bytes() == b"whole"


def test_a_checkpoint_that_a_kill_left_behind_is_brought_up_by_a_rerun(ledger):
    ralph("init")
    killed_at(Keyring, "advance", "seed", write_manifest([section("a")]))
    ralph("seed", "jobs.json")
    audit = ralph("audit").json
    assert ledger.keyring.checkpoint(audit["origin"]).size == audit["events"]


@pytest.mark.parametrize("command", [("budget", "--max-calls", 8), ("export", "--out", "x.jsonl")])
def test_a_crashed_ledger_that_was_moved_without_its_wal_is_not_written(command):
    work("a")
    killed_at(Keyring, "advance", "budget", "--max-calls", 7)
    Path("ralph.db").rename("moved.db")
    assert "ralph.db-wal" in ralph("--db", "moved.db", *command, expect=1).err
    Path("ralph.db-wal").replace("moved.db-wal")
    assert ralph("--db", "moved.db", "budget").json["max_calls"] == 7
    ralph("--db", "moved.db", *command)


def run_beside(ledger, act):
    """`act` happens while the first of three calls is in flight."""
    seed(ledger, [section(ref) for ref in "abc"])
    return run(ledger, Scripted(lambda seen: act() if seen.ref == "a" else None), concurrency=1)


def refusal(path):
    refused = start("--db", path, "budget", "--max-calls", 99)
    said = refused.communicate()[1]
    return said if refused.returncode else "it was written"


def test_a_hard_link_made_beside_a_run_costs_it_nothing_and_cannot_be_written(ledger):
    said = []

    def link():
        os.link("ralph.db", "twin.db")
        said.append(refusal("twin.db"))

    assert run_beside(ledger, link).status_counts == {"committed": 3}
    assert "hard link" in said[0] and ralph("audit").json["clean"]


def test_a_copy_made_beside_a_run_cannot_be_written(ledger):
    said = []

    def copy():
        subprocess.run("mkdir copy && cp ralph.db* copy", shell=True, check=True)
        said.append(refusal("copy/ralph.db"))

    assert run_beside(ledger, copy).status_counts == {"committed": 3}
    assert "is a copy of" in said[0] and ralph("audit").json["clean"]


def test_a_ledger_moved_beside_a_run_ends_the_run_and_keeps_every_commit(ledger):
    said = []

    def move():
        Path("ralph.db").rename("moved.db")
        said.append(refusal("moved.db"))

    with pytest.raises(VerificationError, match="moved"):
        run_beside(ledger, move)
    wait_until(lambda: said)
    ledger.close()
    assert "ralph.db-wal" in said[0]
    Path("ralph.db-wal").replace("moved.db-wal")
    require_that_it_goes_on("moved.db")


def test_a_folder_moved_beside_a_run_ends_the_run_and_keeps_every_commit():
    with Ledger("here/ralph.db") as ledger, pytest.raises(VerificationError, match="moved"):
        run_beside(ledger, lambda: os.rename("here", "there"))  # noqa: PTH104
    require_that_it_goes_on("there/ralph.db")


def require_that_it_goes_on(path):
    with Ledger(path) as moved:
        assert run(moved, Scripted()).status_counts == {"committed": 3}
    assert ralph("--db", path, "status").json["campaign_budget"]["calls_reserved"] == 4
    assert ralph("--db", path, "audit").json["clean"]


def onto(descriptor):
    def prepare():
        sys.stdout = os.fdopen(descriptor, "w")

    return prepare


def test_a_closed_pipe_ends_every_printing_command_quietly():
    work()
    reader, writer = os.pipe()
    os.close(reader)
    for command in (
        "--help", "--version", "run --help", "status", "jobs", "show a", "events", "events --raw",
        "metrics", "replay", "replay --job a", "audit", "checkpoint", "key show --pem", "export",
    ):  # fmt: skip
        ran = Forked("log", *command.split(), prepare=onto(writer))
        assert (ran.wait(), ran.err) == (141, ""), command
    os.close(writer)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("command", ["--help", "status"])
def test_output_to_a_full_disk_is_one_line_of_error(command):
    ralph("init")
    with Path("/dev/full").open("w") as full:
        process = start(command, stdout=full)
    assert process.communicate()[1] == "error: the system: No space left on device\n"
    assert process.returncode == 4


def test_a_command_works_with_its_standard_streams_closed():
    assert start("init", preexec_fn=lambda: os.closerange(0, 3)).wait() == 0
    assert ralph("audit").json["clean"]
