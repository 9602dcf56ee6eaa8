import os
import shutil
from pathlib import Path

import pytest

from ralph.adapters.keyring import fresh_signer
from ralph.application import InputError, Ledger, raw_events, run, seed
from ralph.application.custody.backup import backup
from ralph.domain.ledger.succession import Succession
from support.campaigns import Scripted, section
from support.commands import ralph, write_manifest
from support.custody import broken_rules, lose, save_checkpoint, signer, vkey, work
from support.tampering import rechain, unguarded


def size():
    return ralph("audit").json["events"]


def blame_another(event):
    event["actor"] = "operator:someone-else"


def test_the_drill_back_up_beside_a_run_lose_restore_disclose_and_go_on():
    def back_up(seen):
        if seen.ref == "b":
            backup(Ledger("ralph.db"), "backup.db")

    with Ledger("ralph.db") as ledger:
        seed(ledger, write_manifest([section("a"), section("b", ["a"]), section("c", ["b"])]))
        run(ledger, Scripted(back_up))
    first, before = vkey(), size()
    lose()

    restored = ralph("restore", "backup.db").json
    assert restored["lost_events"] == before - restored["events"] > 0
    assert restored["origin"] != restored["old_origin"]
    audit = ralph("audit", "--key", first).json
    assert (audit["lost_events"], audit["assurance"]) == (restored["lost_events"], "signed")

    with Ledger("ralph.db") as ledger, pytest.raises(InputError, match="ralph budget"):
        run(ledger, Scripted())
    ralph("budget", "--max-calls", 100)
    with Ledger("ralph.db") as ledger:
        assert run(ledger, Scripted()).status_counts == {"committed": 3}
    assert ralph("audit").json["lost_events"] == restored["lost_events"]


def test_a_backup_is_one_private_file_that_audits_with_the_public_key_alone(monkeypatch):
    work()
    Path("safe").mkdir()
    done = ralph("backup", "--out", "safe/backup.db").json
    monkeypatch.setenv("RALPH_HOME", "nowhere")
    audit = ralph("audit", "--db", done["backup"], "--key", done["vkey"]).json
    assert audit["chain_head"] == done["chain_head"]
    assert os.listdir("safe") == ["backup.db"]  # noqa: PTH208
    assert Path(done["backup"]).stat().st_mode & 0o077 == 0


def test_a_backup_reports_its_checks_and_a_sound_copy_of_another_moment_fails_them(monkeypatch):
    work()
    checks = ralph("backup", "--out", "old.db").json["checks"]
    compared = ["jobs_count_match", "events_count_match", "chain_head_match"]
    assert checks == dict.fromkeys(["integrity_check", "user_version_match", *compared], True)
    key = ralph("key", "show").json["vkey"]
    work("c")
    stale = Path("old.db").read_bytes()
    monkeypatch.setattr(
        "ralph.adapters.store.SqliteStore.fill_from",
        lambda to, *_, **__: to.path.write_bytes(stale),
    )
    assert ", ".join(compared) in ralph("backup", "--out", "new.db", "--key", key, expect=1).err
    assert not Path("new.db").exists()


def test_a_failed_forced_backup_leaves_the_old_one_whole():
    work()
    ralph("backup", "--out", "backup.db")
    good = Path("backup.db").read_bytes()
    work("c")
    assert "--force" in ralph("backup", "--out", "backup.db", expect=2).err
    with unguarded("ralph.db") as database:
        database.execute(
            "UPDATE content SET body = x'00' WHERE seq = (SELECT max(seq) FROM content)"
        )

    assert "not clean" in ralph("backup", "--out", "backup.db", "--force", expect=1).err
    assert Path("backup.db").read_bytes() == good
    assert [file.name for file in Path().glob("*backup*")] == ["backup.db"]


def test_a_forced_backup_replaces_the_old_one():
    work("a")
    ralph("backup", "--out", "backup.db")
    work("b")
    ralph("backup", "--out", "backup.db", "--force")
    assert ralph("audit", "--db", "backup.db").json["events"] == size()


@pytest.mark.parametrize(
    ("target", "complaint"),
    [
        ("link", "symbolic link"),
        ("dangling", "symbolic link"),
        ("ralph.db", "is the ledger"),
        ("ralph.db-wal", "is the ledger"),
        ("ralph-home", "not a file"),
        ("missing/backup.db", "no folder"),
    ],
)
def test_backup_refuses_a_target_that_it_would_harm(target, complaint):
    ralph("init")
    Path("precious").write_text("mine")
    Path("link").symlink_to("precious")
    Path("dangling").symlink_to("absent")
    assert complaint in ralph("backup", "--out", target, "--force", expect=2).err
    assert Path("precious").read_text() == "mine"
    assert not Path("absent").exists()


@pytest.mark.parametrize("forgery", ["unsigned", "own key", "stolen key"])
def test_an_edited_and_rechained_backup_cannot_be_laundered(forgery):
    work()
    first, real = vkey(), signer()
    ralph("backup", "--out", "backup.db")
    lose()
    key = {"unsigned": None, "own key": fresh_signer(real.key.name), "stolen key": real}[forgery]

    def edit(event):
        blame_another(event)
        if key and event["seq"] == 0:
            event["key"] = str(key.key)

    with unguarded("backup.db") as database:
        rechain(database, edit, key)
    for given in ((), ("--key", first)):
        assert "does not verify" in ralph("restore", "backup.db", *given, expect=1).err
        assert not Path("ralph.db").exists()


def test_a_new_machine_needs_the_public_key_and_cannot_endorse(monkeypatch):
    work()
    first = vkey()
    ralph("backup", "--out", "backup.db")
    lose()
    monkeypatch.setenv("RALPH_HOME", "new-home")
    assert "--key" in ralph("restore", "backup.db", expect=1).err

    restored = ralph("restore", "backup.db", "--key", first, "--origin", "example.org/two").json
    assert restored["origin"] == "example.org/two"
    assert not restored["endorsed"]
    assert not restored["loss_is_known"]
    work("c")
    assert broken_rules("--key", first) == {"untrusted_key"}
    ralph("audit", "--key", restored["vkey"])


def test_a_loss_that_restore_could_not_see_is_caught_by_an_anchor_until_disclosed(monkeypatch):
    work()
    first = vkey()
    ralph("backup", "--out", "backup.db")
    kept = size()
    work("c")
    lost = size() - kept
    ralph("anchor", "--to", "anchors")
    lose()
    monkeypatch.setenv("RALPH_HOME", "new-home")
    ralph("restore", "backup.db", "--key", first, "--db", "hasty.db")
    assert broken_rules("--db", "hasty.db", "--checkpoint", "anchors") == {"rollback"}

    assert ralph("restore", "hasty.db", "--checkpoint", "anchors").json["lost_events"] == lost
    assert ralph("audit", "--checkpoint", "anchors").json["lost_events"] == lost


def test_a_loss_is_counted_across_a_rotation_that_the_backup_never_saw():
    work("a")
    ralph("backup", "--out", "backup.db")
    ralph("key", "rotate")
    last = save_checkpoint("last.checkpoint")
    lose()
    assert ralph("restore", "backup.db").json["lost_events"] == 1
    assert broken_rules("--checkpoint", last) == {"lost_checkpoint"}


def test_restoring_the_same_backup_again_discloses_the_first_restore():
    work("a")
    kept = ralph("backup", "--out", "backup.db").json["events"]
    lose()
    assert ralph("restore", "backup.db").json["lost_events"] == 0
    work("b")
    lost = size() - kept
    ralph("anchor", "--to", "anchors")
    lose()
    assert ralph("restore", "backup.db").json["lost_events"] == lost + 1  # and the receipt
    ralph("audit", "--checkpoint", "anchors")


def test_a_restore_cannot_understate_its_loss():
    work("a")
    ralph("backup", "--out", "backup.db")
    work("b")
    lose()
    ralph("restore", "backup.db")
    zero, *_, restored = raw_events(Ledger("ralph.db"))
    found = []
    lost = b'"lost_events":%d' % Succession.read([zero, restored], found.append).lost_events
    Succession.read([zero, restored.replace(lost, b'"lost_events":0')], found.append)
    assert [violation.detail for violation in found] == ["a key change miscounts the lost events"]


def test_restore_is_the_way_on_from_a_lost_key_and_from_a_copy():
    work("a")
    shutil.copy("ralph.db", "copy.db")
    assert "ralph restore" in ralph("budget", "--db", "copy.db", "--max-calls", 9, expect=1).err
    ralph("restore", "copy.db", "--db", "branch.db")
    work("b", path="branch.db")
    work("c")

    Path(ralph("key", "show").json["private_key_file"]).unlink()
    assert "ralph restore" in ralph("key", "rotate", expect=1).err
    assert ralph("restore", "ralph.db", "--db", "next.db").json["lost_events"] == 0
    work("d", path="next.db")


def test_restore_overwrites_nothing_and_takes_only_a_ledger():
    work("a")
    ralph("backup", "--out", "backup.db")
    assert "never overwrites" in ralph("restore", "backup.db", expect=2).err
    origin = ralph("audit").json["origin"]
    lose()
    assert "before" in ralph("restore", "backup.db", "--origin", origin, expect=2).err
    ralph("restore", "absent.db", expect=2)
    ralph("restore", "jobs.json", expect=1)
    Path("empty.db").touch()
    ralph("restore", "empty.db", expect=1)
    Path("ralph.db-wal").write_bytes(b"left over")
    assert "-wal" in ralph("restore", "backup.db", expect=2).err
    assert not Path("ralph.db").exists()
