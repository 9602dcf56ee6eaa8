import json
import os
import shutil
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import pytest

from ralph.adapters.keyring import fresh_signer
from ralph.application import Ledger, audit, raw_events, run, seed, set_budget
from ralph.application.custody.handover import handover
from ralph.application.custody.rotation import rotate_key
from ralph.domain.ledger.checkpoint import Checkpoint
from ralph.domain.ledger.events import KeyRotated
from ralph.domain.ledger.note import VerifierKey
from ralph.domain.ledger.succession import Succession
from ralph.domain.ledger.trust import EndedKey, Trust, check_checkpoint
from ralph.domain.ledger.violations import IllegalEvent, refuse
from support.campaigns import Scripted, section
from support.commands import ralph, write_manifest
from support.custody import broken_rules, lose, save_checkpoint, signer, trust_file, vkey, work


def rotate_with(edit):
    with Ledger("ralph.db") as ledger, ledger.transaction() as transaction:
        old = ledger.keyring.signer(transaction.state.custody.keys.key)
        new = fresh_signer(old.key.name)
        ledger.keyring.keep(new)
        transaction.append(KeyRotated(**edit(transaction.state, old, new)))


def test_the_first_key_verifies_after_two_rotations_and_a_restore(monkeypatch):
    work()
    first = vkey()
    ralph("key", "rotate")
    work("c")
    ralph("key", "rotate")
    ralph("backup", "--out", "backup.db")
    lose()
    ralph("restore", "backup.db")
    work("d")
    newest = vkey()

    monkeypatch.setenv("RALPH_HOME", "nowhere")
    for key in (first, newest):
        assert ralph("audit", "--key", key).json["assurance"] == "signed"
        assert ralph("status", "--trust", trust_file(keys=[key])).json["status_counts"] == {
            "committed": 5
        }
    assert broken_rules() == {"untrusted_key"}
    assert not Path("nowhere").exists()


def test_a_run_goes_on_under_a_key_that_was_rotated_beside_it(ledger):
    seed(ledger, write_manifest([section("a"), section("b", ["a"])]))
    first, rotations = vkey(), []

    def rotate_once(seen):
        if seen.ref == "a":
            with Ledger("ralph.db") as other:
                rotations.append(rotate_key(other))

    assert run(ledger, Scripted(rotate_once)).status_counts == {"committed": 2}
    assert vkey() == rotations[0].vkey != first
    assert audit(Ledger("ralph.db", keys=[first])).clean


# Every durable step of a rotation ends in an fsync of ours, or lies between two of them.
CRASH_AT_NTH_FSYNC = """
import os, sys
from ralph.application.custody.rotation import rotate_key
from ralph.application.ledger.handle import Ledger
from ralph.application.ledger.transaction import Transaction
import ralph.application.ledger.writer, ralph.application.ledger.creation

def crash_at(nth, folder):
    os.chdir(folder)
    steps = iter(range(100))
    def crashing(real):
        def step(*arguments):
            result = real(*arguments)
            return os._exit(9) if next(steps) == nth else result
        return step
    os.fsync, Transaction.save = crashing(os.fsync), crashing(Transaction.save)
    rotate_key(Ledger("ralph.db", home="ralph-home"))
    os._exit(0)

for nth, folder in enumerate(sys.argv[1:]):
    if not os.fork():
        crash_at(nth, folder)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_a_crash_at_any_step_of_a_rotation_leaves_a_ledger_that_can_be_written(tmp_path):
    folders = [tmp_path / f"crash-{nth}" for nth in range(10)]
    first = {}
    for folder in folders:
        with Ledger(folder / "ralph.db", home=folder / "ralph-home") as ledger:
            seed(ledger, write_manifest([section("a")]))
            first[folder] = json.loads(next(raw_events(ledger)))["key"]
    command = [sys.executable, "-c", CRASH_AT_NTH_FSYNC, *folders]
    codes = subprocess.run(command, capture_output=True, check=True).stdout.split()
    assert codes == [b"9"] * 9 + [b"0"]

    rotated = set()
    for folder in folders:
        with Ledger(folder / "ralph.db", home=folder / "ralph-home") as ledger:
            rotated.add(any(b"key.rotated" in event for event in raw_events(ledger)))
            set_budget(ledger, max_calls=7)
            rotate_key(ledger)
            assert audit(ledger).clean
        assert audit(Ledger(folder / "ralph.db", keys=[first[folder]])).clean
    assert rotated == {True, False}


def test_a_change_that_the_old_key_did_not_endorse_needs_the_new_key_from_outside():
    work()
    first = vkey()
    rotate_with(lambda state, old, new: handover(state, None, new))

    assert broken_rules("--key", first) == {"untrusted_key"}
    assert ralph("audit", "--key", first, expect=1).json["assurance"] == "none"
    ralph("status", "--key", first, expect=1)
    ralph("audit", "--key", vkey())


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda state, old, new: handover(state, new, new), "false endorsement"),
        (lambda state, old, new: handover(state, old, old), "earlier key"),
        (lambda state, old, new: handover(state, old, fresh_signer("other")), "origin"),
        (lambda state, old, new: handover(state, old, new) | {"root": "0" * 64}, "not signed"),
    ],
)
def test_a_faulty_key_change_is_illegal(edit, complaint):
    work("a")
    with pytest.raises(IllegalEvent, match=complaint):
        rotate_with(edit)


def test_an_ended_key_vouches_for_its_checkpoint_and_for_nothing_after(monkeypatch):
    work()
    stolen = vkey()
    ralph("backup", "--out", "loot.db")
    shutil.copytree("ralph-home", "thief-home", ignore=shutil.ignore_patterns("path*"))
    rotation = ralph("key", "rotate").json
    ended = [(stolen, rotation["old_final_checkpoint"])]

    ralph("audit", "--trust", trust_file(ended, keys=[rotation["vkey"]]))
    ralph("audit", "--db", "loot.db", "--trust", trust_file(ended))
    assert broken_rules("--trust", trust_file(ended)) == {"untrusted_key"}

    monkeypatch.setenv("RALPH_HOME", "thief-home")
    trust = trust_file(ended, keys=[stolen, rotation["vkey"]])
    shutil.copy("loot.db", "rotated.db")
    ralph("key", "rotate", "--db", "rotated.db")
    assert broken_rules("--db", "rotated.db", "--trust", trust) == {"untrusted_key"}

    lose("rotated.db")
    next(Path("thief-home").glob("ledgers/*/checkpoint")).unlink()
    work("forged", path="loot.db")
    ralph("audit", "--db", "loot.db", "--key", stolen)
    assert broken_rules("--db", "loot.db", "--trust", trust) == {"ended_key"}
    ralph("jobs", "--db", "loot.db", "--trust", trust, expect=1)


def test_a_new_key_does_not_launder_what_was_written_after_the_old_one_ended():
    work()
    ended = [(vkey(), save_checkpoint("last-good.checkpoint"))]
    work("forged")
    ralph("key", "rotate")
    assert broken_rules("--trust", trust_file(ended, keys=[vkey()])) == {"ended_key"}


def test_key_changes_are_followed_with_no_database(ledger):
    work("a")
    first = VerifierKey.parse(vkey())
    final = Checkpoint.parse(rotate_key(ledger).old_final_checkpoint.read_bytes())
    zero, *others = raw_events(ledger)
    keys = Succession.read([zero, others[-1]], refuse)
    head = Checkpoint.parse(ralph("checkpoint").out.encode())
    elsewhere = Checkpoint.sign(final.size, bytes(32), signer())

    def believed(trust, keys=keys):
        return check_checkpoint(head, keys, trust, lambda violation: None)

    assert believed(Trust([first]))
    assert not believed(Trust([fresh_signer(first.name).key]))
    assert not believed(Trust([first]), Succession.read([zero], refuse))
    assert not believed(Trust([first], ended=[EndedKey(first, final)]))
    assert believed(Trust([keys.key], ended=[EndedKey(first, final)]))
    assert not believed(Trust([keys.key], ended=[EndedKey(first, elsewhere)]))


def test_rotating_a_supplied_key_says_where_the_new_one_is(monkeypatch):
    monkeypatch.setenv("RALPH_SIGNING_KEY", b64encode(os.urandom(32)).decode())
    work("a")
    rotated = ralph("key", "rotate")
    file = Path(rotated.json["private_key_file"])
    assert str(file) in rotated.err
    assert file.stat().st_mode & 0o077 == 0

    monkeypatch.setenv("RALPH_SIGNING_KEY", file.read_text())
    monkeypatch.setenv("RALPH_HOME", "another-container")
    work("b")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('key = ["x"]', "'key' is not one of"),
        ('keys = "x"', "should be a list"),
        ('keys = ["x"]', "a verifier key looks like"),
        ('[[ended]]\nkey = "x"', "has a key and a checkpoint"),
        ('tsa_roots = ["trust.toml"]', "certificates in PEM"),
        ("keys = [", "not valid TOML"),
    ],
)
def test_a_faulty_trust_file_is_refused_by_name(text, complaint):
    Path("trust.toml").write_text(text)
    error = ralph("audit", "--trust", "trust.toml", expect=2).err
    assert complaint in error
    assert "trust.toml" in error
