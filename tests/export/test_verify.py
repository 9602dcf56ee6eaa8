import json
from base64 import b64decode, b64encode
from copy import deepcopy
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ralph.application import Ledger, audit, checkpoint, run, seed, verify
from ralph.domain.export import commit
from ralph.domain.export.proof import Unproven, read_exhibits
from ralph.domain.ledger.checkpoint import Checkpoint
from ralph.domain.ledger.events import AnchorReceived
from ralph.domain.ledger.note import Signer, VerifierKey
from ralph.domain.ledger.receipts import COSIGNATURE
from support.campaigns import Scripted, section
from support.commands import in_terminal, ralph
from support.exports import Sent, campaign


@pytest.fixture
def sent(ledger):
    campaign(ledger)
    return Sent(ledger, with_evidence=True)


def stranger(sent):
    return Signer(VerifierKey.parse(sent.key).name, Ed25519PrivateKey.generate())


def leaves(node, place=()):
    """The place of every value in a record that is not an object."""
    if not isinstance(node, dict):
        return [place]
    return [leaf for key, member in node.items() for leaf in leaves(member, (*place, key))]


def with_changed(record, place):
    changed = holder = deepcopy(record)
    for key in place[:-1]:
        holder = holder[key]
    value = holder[place[-1]]
    holder[place[-1]] = int(value) if isinstance(value, bool) else "changed"
    return changed


def test_an_export_verifies_with_no_ledger_and_no_home(sent, monkeypatch):
    for file in Path().glob("ralph.db*"):
        file.unlink()
    monkeypatch.setenv("RALPH_HOME", "nowhere")
    found = ralph("verify", "results.jsonl", "--key", sent.key).json
    assert (found["summary"], found["not_reviewed"]) == ("4 results of 5 jobs", 2)
    assert found["assurance"] == "signed"


def test_with_no_key_or_another_the_signer_is_unconfirmed(sent):
    for key in ((), ("--key", str(stranger(sent).key))):
        found = ralph("verify", "results.jsonl", *key, expect=1).json
        assert (found["intact"], found["verified"], found["assurance"]) == (True, False, "none")
        assert found["signer"] == sent.key
        assert "unconfirmed" in found["problems"][0]


def test_an_envelope_signed_by_a_stranger_fails(sent):
    sent.sign_again(signer=stranger(sent))
    assert "not signed by the key" in sent.problems()


def test_an_edit_of_any_field_fails_and_only_the_documented_ones_can_be_signed_again(sent):
    first, *rest = sent.records[2:]
    before, signed_only = sent.records[:2], set()
    for place in leaves(first):
        sent.write([*before, with_changed(first, place), *rest])
        assert "not the file that was signed" in sent.problems()
        sent.sign_again()
        if sent.verify().verified:
            signed_only.add(place[-1])
    assert signed_only == {
        "rests_on_withdrawn",
        *("worker_provider", "critic_provider", "worker_prompt_sha256", "critic_prompt_sha256"),
        *("calls", "calls_without_cost", "cost_usd"),
    }


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ([0, 1, 2], "has 3 job lines, and the envelope says 4"),
        ([0, 1, 2, 3, 3], "line 5: it is repeated, or out of order"),
        ([1, 0, 2, 3], "line 2: it is repeated, or out of order"),
        ([], "has 0 job lines"),
    ],
)
def test_a_dropped_added_or_reordered_line_fails_even_if_signed_again(sent, lines, said):
    records = sent.records
    sent.write([records[number] for number in lines])
    assert "not the file that was signed" in sent.problems()
    sent.sign_again()
    assert said in sent.problems()


def test_a_withheld_result_shows_against_the_count_of_committed_jobs(sent):
    sent.write(sent.records[:3])
    sent.sign_again(lambda predicate: predicate["sorts"]["job"].update(records=3))
    assert "the envelope says 4 committed" in sent.problems()


def test_a_result_changed_along_with_its_content_is_not_the_one_in_the_log(sent):
    sent.path.write_bytes(sent.path.read_bytes().replace(b"1999", b"1899"))
    sent.sign_again()
    assert "not what the event commits to" in sent.problems()


def test_a_line_from_another_ledger_is_not_in_the_log(sent):
    with Ledger("other.db") as other:
        campaign(other)
        foreign = Sent(other, "other.jsonl").records
    sent.write([foreign[0], *sent.records[1:]])
    sent.sign_again()
    assert "line 1: event" in sent.problems()


def test_leaving_out_any_event_or_its_content_fails(sent):
    *others, reworked = sent.records
    proof = reworked["proof"]
    for index, entry in enumerate(proof):
        variants = [[]]
        if "content" in entry:
            variants.append([{"event": entry["event"], "path": entry["path"]}])
        for instead in variants:
            sent.write(
                [*others, reworked | {"proof": proof[:index] + instead + proof[index + 1 :]}]
            )
            sent.sign_again()
            assert "line 4" in sent.problems()


def test_a_line_with_two_results_fails(sent):
    sent.path.write_bytes(b'{"result":"forged",' + sent.path.read_bytes()[1:])
    sent.sign_again()
    assert "not JSON with one meaning" in sent.problems()


def test_any_malformed_part_of_the_statement_is_a_problem_and_no_crash(sent):
    original = sent.envelope.read_bytes()
    for name in sent.statement["predicate"]:
        for junk in (None, "x", [7], [{}], {"job": 1}):
            sent.envelope.write_bytes(original)
            sent.sign_again(lambda predicate, change={name: junk}: predicate.update(change))
            assert sent.problems()
    for junk in (b"", b"[]", b"\xff", b'{"payload":"e30=","payloadType":"x","signatures":[]}'):
        sent.envelope.write_bytes(junk)
        assert "envelope" in sent.problems()


def test_an_edited_statement_fails(sent):
    envelope = json.loads(sent.envelope.read_bytes())
    payload = b64decode(envelope["payload"]).replace(b'"needs_human":1', b'"needs_human":0')
    sent.envelope.write_text(json.dumps(envelope | {"payload": b64encode(payload).decode()}))
    assert "it was changed" in sent.problems()


def test_the_files_may_be_renamed_together(sent):
    sent.path.rename("march.jsonl")
    assert "is missing" in verify("march.jsonl", keys=[sent.key]).problems[0]
    sent.envelope.rename("march.jsonl.dsse.json")
    assert verify("march.jsonl", keys=[sent.key]).verified


@pytest.mark.parametrize(
    ("line", "event", "change", "said"),
    [
        (2, "job.reviewed", {"result": "0" * 64}, "about another result"),
        (2, "job.committed", {"result": "0" * 64}, "about another result"),
        (2, "job.reviewed", {"risk": "0.2"}, "not what its event says"),
        (2, "job.reviewed", {"stream": "job/9"}, "different jobs"),
        (2, "job.submitted", {"seq": 1}, "not sent this result"),
        (2, "job.submitted", {"confidence": "1"}, "confidence is not"),
        (2, "job.enqueued", {"seq": 1}, "from this job's payload"),
        (2, "policy.set", {"pass_risk": "0.05"}, "policy does not accept"),
        (0, "policy.set", {"confidence_floor": "0.95"}, "below the recorded floor"),
        (0, "kind.defined", {"gated": True}, "not recorded as needing none"),
    ],
)
def test_events_that_are_in_the_log_must_also_mean_committed(sent, line, event, change, said):
    """As if a writer that ignores the rules had made the log."""

    def altered(exhibit):
        stored = exhibit.event
        if stored.type != event:
            return exhibit
        is_policy = event == "policy.set"
        update = {"policy": stored.policy.but(**change)} if is_policy else change
        return exhibit._replace(event=stored.but(**update))

    predicate = sent.statement["predicate"]
    head = Checkpoint.parse(predicate["checkpoint"].encode())
    rules = read_exhibits(predicate["sorts"]["job"]["rules"], head)
    proof = read_exhibits(sent.records[line]["proof"], head)
    with pytest.raises(Unproven, match=said):
        commit.check(
            commit.Commit.of([*map(altered, proof)]), [altered(rule).event for rule in rules]
        )


def test_the_first_key_verifies_an_export_after_rotations_and_a_restore_that_lost_events(sent):
    ralph("key", "rotate")
    ralph("key", "rotate")
    ralph("backup", "--out", "backup.db")
    ralph("stop")
    for file in Path().glob("ralph.db*"):
        file.unlink()
    ralph("restore", "backup.db")
    with Ledger("ralph.db") as restored:
        later = Sent(restored, "later.html")
    found = later.verify(sent.key)
    assert (found.verified, found.lost_events) == (True, 1)
    assert "restored from a backup" in Path("later.html").read_text()
    later.sign_again(lambda predicate: predicate.update(lost_events=0))
    assert "misstates the loss" in later.problems()


def test_an_export_signed_by_a_key_that_was_ended_fails(ledger):
    campaign(ledger)
    Path("last.checkpoint").write_text(checkpoint(ledger))
    sent = Sent(ledger)
    Path("trust.toml").write_text(f'[[ended]]\nkey = "{sent.key}"\ncheckpoint = "last.checkpoint"')
    assert "was ended" in verify(sent.path, trust="trust.toml").problems[0]


def test_a_redaction_is_counted_and_leaves_no_text_in_any_file(sent, ledger):
    ralph("redact", "reworked", "--reason", "asked to", "--yes")
    later = Sent(ledger, "later.csv", "later.html", with_evidence=True)
    found = later.verify()
    assert (found.verified, found.results) == (True, 3)
    assert found.redactions == audit(ledger).redacted > 0
    assert not any(b"Describe reworked" in path.read_bytes() for path in later.done.files)


def test_a_receipt_must_be_for_this_history_and_a_folders_confirms_nothing(sent, ledger):
    Path("shelf").mkdir()
    ralph("anchor", "--to", "shelf")
    seed(ledger, [section("later")])
    run(ledger, Scripted())
    later = Sent(ledger)
    found = later.verify()
    assert (found.assurance, found.anchors[0].confirmed_at) == ("signed", None)
    later.sign_again(lambda predicate: predicate["anchors"][0]["consistency"].reverse())
    assert "not the one that was anchored" in later.problems()


def test_a_trusted_witness_anchors_the_results_that_it_saw(sent, ledger):
    private, note = Ed25519PrivateKey.generate(), checkpoint(ledger)
    key = VerifierKey("witness.invalid", private.public_key().public_bytes_raw(), COSIGNATURE)
    text = Checkpoint.parse(note.encode()).note.text
    cosigned = key.id + (1000).to_bytes(8) + private.sign(b"cosignature/v1\ntime 1000\n" + text)
    receipt = b64encode(cosigned).decode()
    with ledger.transaction() as transaction:
        transaction.append(
            AnchorReceived(kind="witness", anchor=key.name, checkpoint=note, receipt=receipt)
        )
    seed(ledger, [section("later")])
    run(ledger, Scripted())
    later = Sent(ledger)
    Path("trust.toml").write_text(f'keys = ["{sent.key}"]\nwitnesses = ["{key}"]')
    found = verify(later.path, trust="trust.toml")
    assert (found.assurance, found.results, found.anchored_results) == ("anchored", 5, 4)
    assert later.verify().assurance == "signed"


def test_verify_says_what_it_could_not_compare_and_what_rests_on_a_withdrawal(ledger):
    campaign(ledger)
    Path("kept.checkpoint").write_text(checkpoint(ledger))
    ralph("review", "withdraw", "acme")
    with pytest.warns(match="rests on withdrawn"):
        sent = Sent(ledger)
    Path("trust.toml").write_text(f'keys = ["{sent.key}"]\ncheckpoints = ["kept.checkpoint"]')
    said = in_terminal("verify", sent.path, "--trust", "trust.toml")
    assert "1 resting on a withdrawn result" in said and "kept.checkpoint: only an audit" in said


def test_a_wrong_key_is_told_from_no_key(sent):
    other = str(Signer("example.org/other", Ed25519PrivateKey.generate()).key)
    assert "not come from a key that you gave (example.org/other+" in sent.verify(other).problems[1]
    assert not any("you gave" in problem for problem in verify(sent.path).problems)


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        ("verify results.jsonl --db ralph.db", "ralph audit --db LEDGER --checkpoint"),
        ("--db ralph.db verify results.jsonl", "ralph audit --db LEDGER --checkpoint"),
        ("verify ralph.db", "ralph audit --db ralph.db"),
        ("audit ralph.db", "name a ledger with --db"),
        ("audit --checkpoint results.jsonl", "envelope, results.jsonl.dsse.json"),
    ],
)
def test_an_auditors_slip_is_answered_with_the_way_on(sent, slip, advice):
    assert advice in ralph(*slip.split(), expect=2).err
