"""What restore and audit count, refuse and say once a ledger is lost, old or out of place."""

import os
import re
from base64 import b64encode
from pathlib import Path

import pytest

from ralph.adapters.keyring import fresh_signer
from ralph.application import InputError, Ledger, run
from ralph.domain.ledger.checkpoint import Checkpoint
from support.campaigns import Scripted
from support.commands import in_terminal, ralph
from support.custody import broken_rules, lose, save_checkpoint, signer, trust_file, vkey, work


@pytest.fixture
def kept():
    """The size of backup.db."""
    work("a")
    return ralph("backup", "--out", "backup.db").json["events"]


def restore(*arguments):
    return ralph("restore", "backup.db", *arguments).json


def forge(size, key):
    Path("fake.checkpoint").write_bytes(bytes(Checkpoint.sign(size, bytes(32), key)))
    return "fake.checkpoint"


def test_work_under_a_lost_restore_counts_at_any_path_and_every_time(kept):
    lose()
    restore()
    work("b")
    lost = ralph("audit").json["events"] - kept
    for path in ("ralph.db", "ralph.db", "new.db"):
        lose()
        assert restore("--db", path)["lost_events"] == lost
    with Ledger("new.db") as ledger, pytest.raises(InputError, match="ralph budget"):
        run(ledger, Scripted())


def test_a_living_restore_a_deleted_drill_and_a_stranger_are_no_loss(kept):
    restore("--db", "branch.db")
    work("b", path="branch.db")
    restore("--db", "drill.db")
    work("a", "b", path="stranger.db")
    for path in ("drill.db", "stranger.db", "ralph.db"):
        lose(path)
    assert restore()["lost_events"] == 0


@pytest.mark.parametrize(
    "drill", [("newer.db",), ("backup.db", "--checkpoint", "last.checkpoint")], ids=range(2)
)
def test_a_drill_that_is_the_only_sign_of_a_loss_still_counts(kept, drill, monkeypatch):
    first = vkey()
    work("b")
    ralph("backup", "--out", "newer.db")
    save_checkpoint("last.checkpoint")
    monkeypatch.setenv("RALPH_HOME", "new-home")
    lose()
    ralph("restore", *drill, "--key", first)
    lose()
    assert restore("--key", first)["lost_events"] > 0


def test_a_checkpoint_that_no_known_key_signed_is_not_recorded_as_a_loss(kept):
    fake = forge(999_999, fresh_signer(signer().key.name))
    lose()
    refusal = ralph("restore", "backup.db", "--checkpoint", fake, expect=1).err
    assert f"{fake} claims 999999 events" in refusal
    assert restore()["lost_events"] == 0


def test_a_key_rotated_in_among_the_lost_events_must_be_given(kept, monkeypatch):
    first, second = vkey(), ralph("key", "rotate").json["vkey"]
    given = ("--key", first, "--checkpoint", save_checkpoint("last.checkpoint"))
    lose()
    monkeypatch.setenv("RALPH_HOME", "new-home")
    assert "--key" in ralph("restore", "backup.db", *given, expect=1).err
    assert restore(*given, "--key", second)["lost_events"] == 1


def test_a_checkpoint_in_a_disclosed_loss_is_listed_and_fails_if_named_by_hand(kept):
    fake = forge(kept + 1, fresh_signer(signer().key.name))
    work("b")
    ralph("export", "--out", "results.jsonl")
    ralph("anchor", "--to", "anchors")
    lose()
    restore()
    for file in (fake, "results.jsonl.dsse.json"):
        found = ralph("audit", "--checkpoint", file, expect=1).json
        assert [each["rule"] for each in found["violations"]] == ["lost_checkpoint"]
        assert [each["source"] for each in found["not_compared"]] == [file]

    (anchor,) = Path("anchors").glob("*/*")
    (listed,) = ralph("audit", "--checkpoint", "anchors").json["not_compared"]
    assert listed["source"] == str(anchor)
    shown = in_terminal("audit", "--checkpoint", "anchors", columns=300)
    assert f"{anchor}: in a disclosed loss, not compared" in shown
    ralph("restore", "ralph.db", "--db", "next.db", "--checkpoint", "results.jsonl.dsse.json")


def test_restore_says_that_lost_redactions_are_undone(kept, monkeypatch):
    first = vkey()
    assert restore("--db", "whole.db")["note"] is None
    ralph("redact", "a", "--reason", "asked for", "--yes")
    lose()
    note = restore()["note"]
    assert "`redact` or `review withdraw`" in note
    monkeypatch.setenv("RALPH_HOME", "new-home")
    unknown = in_terminal("restore", "backup.db", "--key", first, "--db", "new.db", columns=300)
    assert note in unknown


def test_restore_warns_when_the_supplied_key_is_not_the_new_one(monkeypatch):
    monkeypatch.setenv("RALPH_SIGNING_KEY", b64encode(os.urandom(32)).decode())
    work("a")
    done = ralph("restore", "ralph.db", "--db", "next.db")
    assert f"set it to what is in {done.json['private_key_file']}" in done.err

    monkeypatch.setenv("RALPH_SIGNING_KEY", b64encode(os.urandom(32)).decode())
    unused = ralph("restore", "ralph.db", "--db", "other.db")
    assert (unused.json["private_key_file"], unused.err) == (None, "")


def test_a_supplied_key_that_came_in_after_the_backup_is_not_used_again(kept, monkeypatch):
    file = ralph("key", "rotate").json["private_key_file"]
    later = signer().key.public
    monkeypatch.setenv("RALPH_SIGNING_KEY", Path(file).read_text())
    lose()
    restore()
    assert signer().key.public != later


def test_an_older_copy_is_told_from_a_rollback_in_place(kept):
    Path("ledger.vkey").write_text(ralph("key", "show").out)
    work("b")
    for command in ("audit", "status", "checkpoint"):
        refused = ralph(command, "--db", "backup.db", expect=1)
        assert "may be an older copy, which --key reads" in refused.out + refused.err
        ralph(command, "--db", "backup.db", "--key", "ledger.vkey")
    lose()
    Path("backup.db").rename("ralph.db")
    assert broken_rules() == {"rollback"}
    assert "older copy" not in ralph("status", expect=1).err


@pytest.mark.parametrize("text", ["{}", "[]", '{"vkey": 7}', '{"vkey"'])
def test_other_json_is_no_key(text):
    Path("ledger.vkey").write_text(text)
    assert "ralph key show" in ralph("audit", "--key", "ledger.vkey", expect=2).err


def test_a_path_remembers_its_ledger_and_says_how_to_go_on():
    assert "ralph restore" not in ralph("status", expect=2).err
    created = ralph("init")
    assert "warning" not in created.err
    Path("ralph.db").rename("away.db")
    for said in (ralph("status", expect=2).err, ralph("init").err):
        assert f"the ledger {created.json['origin']} was" in said
        assert "ralph restore" in said

    Path("away.db").replace("ralph.db")
    record = re.search(r"remove (.+) \[origin\]", ralph("status", expect=1).err)[1]
    Path(record).unlink()
    work("a")
    ralph("audit")


def test_a_copy_that_stops_before_its_key_was_ended_asks_for_a_newer_one(kept):
    work("b")
    done = ralph("key", "rotate").json
    trust = trust_file([(done["old_vkey"], done["old_final_checkpoint"])], keys=[done["vkey"]])
    (found,) = ralph("audit", "--db", "backup.db", "--trust", trust, expect=1).json["violations"]
    assert f"stops at {kept} events" in found["detail"]
    assert "audit a newer copy" in found["detail"]
