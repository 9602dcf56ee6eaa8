import json
import threading
from base64 import b64decode, b64encode
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ralph.application import Ledger, raw_events
from ralph.application.anchoring.courier import Fork
from ralph.application.anchoring.delivery import Anchoring
from ralph.domain.dispatch.events import StopRequested
from ralph.domain.ledger.events import AnchorReceived
from support.anchors import Authority, Server, Witness
from support.commands import ralph, wait_until
from support.custody import (
    broken_rules,
    lose,
    roll_back_to,
    save_checkpoint,
    signer,
    trust_file,
    vkey,
    work,
)
from support.tampering import rechain, unguarded


@pytest.fixture
def witness():
    work("a")
    with Witness() as server:
        server.register(vkey())
        yield server


def cosign(witness, expect=0):
    return ralph("anchor", "--witness", witness.url, "--witness-key", witness.vkey, expect=expect)


def configure(**anchors):
    lines = [f"{name} = {json.dumps(value)}" for name, value in anchors.items()]
    Path("ralph.toml").write_text("\n".join(["[anchors]", *lines]))


def receipts():
    events = map(json.loads, raw_events(Ledger("ralph.db")))
    return [event for event in events if event["type"] == "anchor.received"]


def grade(*arguments):
    audit = ralph("audit", *arguments).json
    return audit["assurance"], audit["events_past_anchor"]


def rewrite_with_the_key():
    key = signer()
    with unguarded("ralph.db") as database:
        rechain(database, lambda event: event.update(actor="operator:someone-else"), key)
    next(Path("ralph-home").glob("ledgers/*/checkpoint")).unlink()


# Folders and checkpoints


def test_only_a_folder_that_the_auditor_reads_makes_a_ledger_anchored():
    work()
    ralph("anchor", "--to", "anchors")
    assert grade() == ("signed", None)
    assert grade("--checkpoint", "anchors") == ("anchored", 0)
    ralph("stop")
    assert grade("--checkpoint", "anchors", "--key", vkey()) == ("anchored", 1)
    assert grade("--trust", trust_file(keys=[vkey()], checkpoints=["anchors"])) == ("anchored", 1)

    configure(folder="anchors")
    assert grade() == ("anchored", 1)
    assert grade("--key", vkey()) == ("signed", None)


def test_receipts_alone_call_for_no_more_anchoring():
    work("a")
    outcomes = [ralph("anchor", "--to", "anchors").json["anchors"][0]["outcome"] for _ in range(3)]
    assert outcomes == ["anchored", "up_to_date", "up_to_date"]
    assert len(receipts()) == len([*Path("anchors").glob("*/*")]) == 1


def test_a_key_holder_who_rewrites_history_is_caught_by_an_earlier_anchor():
    work()
    Path("kept").mkdir()
    save_checkpoint("kept/monday.checkpoint")
    work("c")
    rewrite_with_the_key()
    assert grade() == ("signed", None)
    assert broken_rules("--checkpoint", "kept") == {"fork"}


def test_a_key_holder_who_truncates_history_is_caught_by_an_earlier_anchor():
    work()
    ralph("backup", "--out", "early.db")
    work("c")
    ralph("anchor", "--to", "anchors")
    roll_back_to("early.db")
    assert grade() == ("signed", None)
    assert broken_rules("--checkpoint", "anchors") == {"rollback"}

    work("d", "e")
    assert broken_rules("--checkpoint", "anchors") == {"fork"}
    assert "another history" in ralph("anchor", "--to", "anchors", expect=1).err
    assert len([*Path("anchors").glob("*/*")]) == 1


def test_truncating_to_before_a_restore_is_caught():
    work("a")
    first = vkey()
    ralph("backup", "--out", "backup.db")
    ralph("anchor", "--to", "anchors")
    lose()
    ralph("restore", "backup.db")
    ralph("anchor", "--to", "anchors")
    assert grade("--key", first, "--checkpoint", "anchors") == ("anchored", 0)
    old = ("--db", "backup.db", "--key", first, "--checkpoint", "anchors")
    assert broken_rules(*old) == {"checkpoint"}


def test_a_ledger_that_replaces_the_anchored_one_does_not_pass():
    work("a")
    ralph("anchor", "--to", "anchors")
    checkpoint = save_checkpoint("real.checkpoint")
    work("a", path="other.db")
    for held in ("anchors", checkpoint):
        assert broken_rules("--db", "other.db", "--checkpoint", held) == {"checkpoint"}


def test_a_trial_restore_stays_out_of_the_live_ledgers_folder():
    work("a")
    ralph("anchor", "--to", "anchors")
    ralph("restore", "ralph.db", "--db", "trial.db")
    assert "still at" in ralph("anchor", "--db", "trial.db", "--to", "anchors", expect=4).err
    assert grade("--checkpoint", "anchors") == ("anchored", 0)


def test_checkpoints_hold_across_a_rotation_and_as_windows_saves_them():
    work("a")
    file = Path(save_checkpoint("saved.checkpoint"))
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    ralph("key", "rotate")
    assert grade("--checkpoint", file) == ("anchored", 1)
    for junk in ("jobs.json", "ralph.db", "absent"):
        assert junk in ralph("audit", "--checkpoint", junk, expect=2).err


# Witnesses


def test_a_cosignature_counts_only_for_those_who_trust_the_witness(witness):
    cosign(witness)
    work("b", "c", "d")
    cosign(witness)
    assert witness.statuses == [200, 200]
    trusted = trust_file(keys=[vkey()], witnesses=[witness.vkey])
    assert grade("--trust", trusted) == ("anchored", 0)
    assert ralph("audit", "--trust", trusted).json["anchors"][0]["at"] == "2023-11-14T22:13:20Z"
    stranger = trust_file(keys=[vkey()], witnesses=[Witness().vkey])
    assert grade("--trust", stranger) == grade() == ("signed", None)


def test_a_witness_that_knows_another_size_is_given_the_proof_from_there(witness):
    witness.answer("/add-checkpoint", b"old 0\n\n" + ralph("checkpoint").out.encode())
    work("b")
    cosign(witness)
    assert witness.statuses == [409, 200]


@pytest.mark.parametrize(
    ("other_root", "rival", "statuses"),
    [
        (422, (), [409]),
        (422, ("x",), [409, 422]),
        (409, ("x",), [409, 409]),
        (422, ("x", "y"), [409, 422]),
    ],
    ids=["shorter", "same size", "same size in v1.0.0", "longer"],
)
def test_a_witness_that_knows_another_history_raises_the_alarm(other_root, rival, statuses):
    work("a")
    ralph("backup", "--out", "early.db")
    work("b")
    with Witness(other_root=other_root) as witness:
        witness.register(vkey())
        cosign(witness)
        roll_back_to("early.db")
        if rival:
            work(*rival)
        assert "another history" in cosign(witness, expect=1).err
    assert witness.statuses == [200, *statuses]
    assert not receipts()


@pytest.mark.parametrize("status", [403, 404])
def test_a_witness_that_does_not_know_the_ledger_is_no_fork(status):
    work("a")
    with Witness(unknown_origin=status) as witness:
        assert "register" in cosign(witness, expect=4).err


def test_a_witness_follows_a_rotation_once_it_has_the_new_key(witness):
    cosign(witness)
    rotation = ralph("key", "rotate").json
    cosign(witness, expect=4)
    witness.register(rotation["vkey"])
    cosign(witness)
    assert witness.statuses == [200, 403, 200]


def test_a_false_cosignature_is_not_recorded(witness):
    witness.private = Ed25519PrivateKey.generate()
    assert "cosignature" in cosign(witness, expect=4).err
    assert not receipts()


@pytest.mark.parametrize(
    "answer", [(200, b"<html>"), (200, b"x" * 50_000), (400, b""), (503, b""), (302, b"")]
)
def test_any_other_answer_is_a_failure_and_no_fork(witness, answer):
    witness.answer = lambda *_: (answer[0], "text/html", answer[1])
    assert cosign(witness, expect=4).json["anchors"][0]["outcome"] == "failed"


def test_a_key_holder_cannot_forge_a_receipt_or_keep_one_through_a_rewrite(witness):
    cosign(witness)
    trust = trust_file(keys=[vkey()], witnesses=[witness.vkey])
    ralph("backup", "--out", "honest.db")
    moved = AnchorReceived(
        kind="witness",
        anchor=witness.name,
        checkpoint=ralph("checkpoint").out,
        receipt=receipts()[0]["receipt"],
    )
    with Ledger("ralph.db") as ledger, ledger.transaction() as transaction:
        transaction.append(moved)
    assert broken_rules("--trust", trust) == {"anchor"}

    key = signer()
    with unguarded("honest.db") as database:
        rechain(database, lambda event: event.update(actor="operator:someone-else"), key)
    audit = ralph("audit", "--db", "honest.db", "--trust", trust, expect=1).json
    assert (audit["assurance"], audit["violations"][0]["rule"]) == ("signed", "anchor")


# Timestamps


@pytest.mark.interop
def test_openssl_stamps_a_checkpoint_and_verifies_the_recorded_reply(tmp_path):
    work("a")
    with Authority(tmp_path / "tsa") as tsa:
        ralph("anchor", "--tsa", f"{tsa.url}/account-token", "--tsa-roots", tsa.roots)
    (receipt,) = receipts()
    note, reply = receipt["checkpoint"].encode(), b64decode(receipt["receipt"])
    assert tsa.accepts(note, reply)
    assert not tsa.accepts(note.replace(b"\n", b"0\n", 1), reply)
    assert "account-token" not in json.dumps(receipt)

    assert grade("--trust", trust_file(keys=[vkey()], tsa_roots=[tsa.roots])) == ("anchored", 0)
    other = Authority(tmp_path / "other").roots
    assert grade("--trust", trust_file(keys=[vkey()], tsa_roots=[other])) == ("signed", None)

    ralph("stop")
    moved = {"checkpoint": ralph("checkpoint").out, "receipt": b64encode(reply).decode()}
    with Ledger("ralph.db") as ledger, ledger.transaction() as transaction:
        transaction.append(AnchorReceived(kind="tsa", anchor="tsa", **moved))
    assert grade("--trust", trust_file(keys=[vkey()], tsa_roots=[tsa.roots])) == ("anchored", 1)


@pytest.mark.interop
def test_a_timestamp_that_does_not_verify_is_not_recorded(tmp_path):
    work("a")
    other = Authority(tmp_path / "other")
    with Authority(tmp_path / "tsa") as tsa:
        ralph("anchor", "--tsa", tsa.url, "--tsa-roots", other.roots, expect=4)
        replayed = tsa.answer("/", (tmp_path / "tsa" / "query").read_bytes())
        for answer, complaint in ((replayed, "Nonce"), ((200, "text/html", b"<p>"), "not verify")):
            tsa.answer = lambda *_, answer=answer: answer
            failed = ralph("anchor", "--tsa", tsa.url, "--tsa-roots", tsa.roots, expect=4)
            assert complaint in failed.err
    assert not receipts()


def test_an_anchor_that_could_not_be_verified_is_never_contacted(witness):
    assert "--tsa-roots" in ralph("anchor", "--tsa", witness.url, expect=2).err
    assert "--witness-key" in ralph("anchor", "--witness", witness.url, expect=2).err
    assert "--to" in ralph("anchor", expect=2).err
    assert witness.statuses == []


# During work


def write(writer, anchoring):
    with writer.transaction("operator:test") as transaction:
        anchoring.record(transaction)
        transaction.append(StopRequested())


def test_work_is_anchored_on_a_timer_and_at_its_end_and_never_waits(witness):
    configure(witness=witness.url, witness_key=witness.vkey, every=0.01)
    asked, let_through, answer = threading.Event(), threading.Event(), witness.answer

    def slowly(*request):
        asked.set()
        let_through.wait()
        return answer(*request)

    witness.answer = slowly
    with Ledger("ralph.db") as ledger, ledger.writer() as writer:
        anchoring = Anchoring(ledger)
        with anchoring.during(writer, "operator:test"):
            assert asked.wait(60)
            write(writer, anchoring)
            assert not receipts()
            let_through.set()
            wait_until(lambda: write(writer, anchoring) or receipts())
    assert len(receipts()) >= 2
    assert grade() == ("anchored", 0)


def test_an_unreachable_anchor_is_reported_and_the_others_are_served():
    work("a")
    with Server() as gone:
        configure(witness=gone.url, witness_key=Witness().vkey, folder="anchors")
    warnings = []
    with Ledger("ralph.db", on_warning=warnings.append) as ledger, ledger.writer() as writer:
        anchoring = Anchoring(ledger)
        with anchoring.during(writer, "operator:test"):
            write(writer, anchoring)
    assert ["cannot be reached" in warning for warning in warnings] == [True]
    assert grade() == ("anchored", 0)


def test_a_fork_that_the_timer_finds_is_shown_to_the_work_and_raised_after_it(witness):
    configure(witness=witness.url, witness_key=witness.vkey, every=0.01)
    witness.latest[vkey().split("+")[0]] = 1000, bytes(32)
    with Ledger("ralph.db") as ledger, ledger.writer() as writer:
        anchoring = Anchoring(ledger)
        with pytest.raises(Fork, match="1000"), anchoring.during(writer, "operator:test"):
            wait_until(lambda: anchoring.fault)


def test_an_anchor_is_reached_through_ralphs_own_proxy_and_no_other(witness, monkeypatch):
    with Server() as proxy:
        asked = []
        proxy.answer = lambda url, body: asked.append(url) or (502, "text/plain", b"")
        monkeypatch.setenv("http_proxy", proxy.url)
        cosign(witness)
        work("b")
        monkeypatch.setenv("RALPH_HTTPS_PROXY", proxy.url)
        assert "HTTP 502" in cosign(witness, expect=4).err
    assert asked == [f"{witness.url}/add-checkpoint"]
