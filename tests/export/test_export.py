import json
import shutil
import stat
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

import pytest

from ralph.application import (
    InputError,
    Ledger,
    VerificationError,
    audit,
    events,
    export,
    results,
    revise,
    run,
    seed,
    withdraw,
)
from ralph.domain.export.paths import Paths
from ralph.domain.export.statement import checkpoint_in
from ralph.domain.ledger import merkle
from ralph.domain.ledger.note import FormatError
from support import campaigns
from support.campaigns import Scripted, section
from support.commands import in_terminal, ralph
from support.exports import Sent, campaign
from support.tampering import unguarded


@pytest.fixture
def done(ledger):
    campaign(ledger)
    return ledger


def exported_files():
    return sorted(path.name for path in Path().iterdir() if "results" in path.name)


def test_a_record_has_the_result_its_review_and_its_provenance(done):
    acme, _, dossier, reworked = Sent(done).records
    envelope = {"CONFIDENCE": acme["confidence"], "RESULT": acme["result"]}
    written = json.dumps(envelope, sort_keys=True, separators=(",", ":")).encode()
    assert acme["result_hash"] == sha256(written).hexdigest()
    assert (acme["task"], acme["reviewed"], acme["critic_review"]) == ("Describe acme", False, None)
    excerpt = campaigns.source("acme")["excerpt"].encode()
    assert acme["provenance"]["evidence"][0]["sha256"] == sha256(excerpt).hexdigest()
    assert acme["provenance"]["worker_provider"] == "python:Scripted"
    assert (dossier["reviewed"], dossier["critic_review"]["VERDICT"]) == (True, "PASS")
    assert dossier["provenance"]["dependencies"] == [1]
    assert (reworked["job_id"], reworked["root_id"], reworked["rework_count"]) == (6, 3, 1)
    assert (reworked["provenance"]["calls"], reworked["provenance"]["cost_usd"]) == (4, None)


def test_cost_is_that_of_every_generation(ledger):
    campaigns.configure(ledger, "[tiers.all]\nprice = { input = 1, output = 5 }\n")
    campaign(ledger)
    paid = [each for each in events(ledger) if each["type"] == "call.finished"]
    nanousd = sum(each["nanousd"] for each in paid if each["job"] in (3, 6))
    assert float(Sent(ledger).records[-1]["provenance"]["cost_usd"]) == nanousd / 1e9 > 0


def test_a_signed_export_is_recorded_and_private(done):
    sent = Sent(done)
    newest = events(done, 1)[0]
    assert (newest["type"], newest["results"]) == ("export.signed", 4)
    assert newest["file_sha256"] == sha256(sent.path.read_bytes()).hexdigest()
    assert {stat.S_IMODE(path.stat().st_mode) for path in sent.done.files} == {0o600}
    assert audit(done).clean


def test_printing_gives_the_same_records_and_appends_nothing(done):
    before = events(done, 1)
    printed = ralph("export").lines
    assert events(done, 1) == before
    assert printed == Sent(done).records


def test_evidence_is_left_out_unless_asked_for(done):
    only_in_the_excerpt = b"in Oslo"
    assert only_in_the_excerpt not in Sent(done).path.read_bytes()
    sent = Sent(done, with_evidence=True)
    assert only_in_the_excerpt in sent.path.read_bytes()
    assert sent.verify().verified


def test_job_selects_by_ref_or_id_and_the_envelope_says_so(done):
    sent = Sent(done, jobs=["reworked", "1"])
    assert [record["job_id"] for record in sent.records] == [1, 6]
    found = sent.verify()
    assert (found.summary, found.selection["jobs"]) == ("2 results of 5 jobs", (1, 6))
    with pytest.raises(InputError, match="doubtful is needs_human"):
        export(done, "other.jsonl", jobs=["doubtful"])


def test_since_selects_what_committed_after_an_earlier_export(done):
    first = Sent(done).done
    seed(done, [section("later")])
    run(done, Scripted())
    sent = Sent(done, since=first.events)
    assert [record["ref"] for record in sent.records] == ["later"]
    assert sent.verify().verified
    assert [*results(done, since=sent.records[0]["committed_at"])][-1]["ref"] == "later"
    assert not [*results(done, since="2999-01-01T00:00+02:00")]
    assert "--since last week" in ralph("export", "--since", "last week", expect=2).err


def test_withdrawn_and_stale_results_are_not_exported(done):
    withdraw(done, "Søren")
    seed(done, [section("acme", section="WHEN")], update=True)
    assert [record["ref"] for record in Sent(done).records] == ["reworked"]
    run(done, Scripted())
    sent = Sent(done, with_evidence=True)
    assert {record["ref"] for record in sent.records} == {"reworked", "acme", "dossier"}
    assert sent.verify().verified


def test_a_result_that_a_person_revised_names_them_and_no_worker(done):
    evidence = {"evidence": [campaigns.source("doubtful")]}
    revise(done, "doubtful", json.loads(campaigns.result("dossier_section", evidence)))
    run(done, Scripted())
    sent = Sent(done)
    made = sent.records[-1]["provenance"]
    assert (made["worker_model"], made["revised_by"]) == (None, done.actor)
    assert sent.verify().verified


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE content SET body = x'ff' WHERE seq = (SELECT result FROM jobs WHERE id = 1)",
        "UPDATE content SET body = x'ff' WHERE seq = (SELECT payload FROM jobs WHERE id = 1)",
        "UPDATE events SET topic = 'x' WHERE topic = 'job.committed'",
    ],
)
def test_a_damaged_ledger_is_refused_or_exported_marked_and_unsigned(done, damage):
    Sent(done, "results.csv")
    before = {name: Path(name).read_bytes() for name in exported_files()}
    with unguarded(done.path) as database:
        database.execute(damage)
    assert "not clean" in ralph("export", "--out", "results.csv", expect=1).err
    assert {name: Path(name).read_bytes() for name in exported_files()} == before

    ralph("export", "--out", "results.csv", "--out", "results.html", "--allow-dirty")
    records = ralph("export", "--allow-dirty").lines
    assert [(each["audit_clean"], each["proof"]) for each in records] == [(False, None)] * 4
    assert exported_files() == [
        ".results.jsonl.digests",
        "results.csv",
        "results.html",
        "results.jsonl",
    ]
    for name in ("results.csv", "results.html"):
        assert "failed its audit" in Path(name).read_text()
    assert not ralph("verify", "results.jsonl", expect=1).json["intact"]


def test_no_file_appears_if_the_export_cannot_be_recorded(done):
    done.close()
    shutil.copy(done.path, "copy.db")
    with Ledger("copy.db") as copy, pytest.raises(VerificationError, match="is a copy"):
        export(copy, "results.csv")
    assert exported_files() == []


@pytest.mark.parametrize("mine", ["vendors.csv", "vendors.jsonl"])
def test_a_users_own_spreadsheet_or_manifest_is_not_overwritten(done, mine):
    Path(mine).write_text("mine")
    assert "--force" in ralph("export", "--out", "vendors.csv", expect=2).err
    assert Path(mine).read_text() == "mine"
    ralph("export", "--out", "vendors.csv", "--force")
    ralph("export", "--out", "vendors.csv")


@pytest.mark.parametrize(
    ("out", "said"),
    [
        (["notes.xlsx"], "ends in .jsonl, .csv or .html"),
        (["ralph.db"], "ends in .jsonl, .csv or .html"),
        (["nowhere/notes.csv"], "not a folder"),
        (["link.jsonl"], "not a plain file"),
        (["a.csv", "b.html"], "share a name"),
    ],
)
def test_a_target_that_will_not_do_is_named(ledger, out, said):
    Path("link.jsonl").symlink_to(ledger.path)
    with pytest.raises(InputError, match=said):
        export(ledger, *out)


def test_an_envelope_ties_an_export_to_its_ledger(done):
    sent = Sent(done)
    note = checkpoint_in(sent.envelope.read_bytes())
    assert note.decode().split("\n")[1] == str(sent.done.events)
    ralph("audit", "--checkpoint", sent.envelope)
    with pytest.raises(FormatError):
        checkpoint_in(sent.path.read_bytes())


def test_shared_paths_are_the_inclusion_proofs_of_rfc_6962():
    leaves = [b"%d" % number for number in range(70)]

    def subtree(size, level):
        tree = merkle.Frontier()
        for leaf in leaves[size - (1 << level) : size]:
            tree.append(merkle.leaf_hash(leaf))
        return tree.root()

    for size in range(1, len(leaves) + 1):
        paths = Paths(size, subtree, lambda start, end: leaves[start:end])
        for seq in range(size):
            expected = merkle.inclusion_proof(seq, size, subtree)
            assert paths.of(seq) == tuple(b64encode(step).decode() for step in expected)


def test_the_demo_ends_with_a_verified_export_that_names_its_provider():
    shown = in_terminal("demo", "--out", "trial")
    assert "6 results of 7 jobs" in shown
    assert "4 not reviewed" in shown
    found = ralph("verify", "trial/results.html", "--key", "trial/ledger.vkey").json
    assert found["models"] == ["demo-extractive-worker", "demo-rule-based-critic"]
    for name in ("results.csv", "results.html"):
        assert "demo rules, not a model" in Path("trial", name).read_text()
