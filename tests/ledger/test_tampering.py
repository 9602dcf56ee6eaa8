"""Whoever can reach only the database can change nothing in it unseen."""

import sqlite3
from contextlib import closing

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ralph.application import Ledger, audit, checkpoint, public_key, run, seed, set_budget
from ralph.domain.ledger.note import Signer
from support.campaigns import Scripted, assembly, section, verdict
from support.commands import ralph, write_manifest
from support.tampering import rechain, unguarded


def script(seen):
    if seen.ref == "bad":
        return "not JSON"
    if seen.ref == "all" and seen.is_review and not script.sent_back:
        script.sent_back = True
        return verdict("FAIL", 0.9, ["No date."])
    return None


@pytest.fixture
def path(ledger):
    """A closed ledger with a commit, a rework, a parked job and a job parked behind it."""
    script.sent_back = False
    jobs = [section("a"), section("bad"), assembly("all", ["a"]), assembly("behind", ["bad"])]
    seed(ledger, jobs)
    run(ledger, Scripted(script))
    ledger.close()
    assert audit(ledger).clean
    return ledger.path


def restore(path, data):
    for suffix in ("-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)
    path.write_bytes(data)


def violations():
    found = ralph("audit", expect=1).json
    assert not found["clean"] and found["violations"]
    return found["violations"]


def rules():
    return {violation["rule"] for violation in violations()}


def assert_writer_refuses(path):
    before = path.read_bytes()
    assert "does not verify" in ralph("budget", "--max-calls", 9999, expect=1).err
    assert path.read_bytes() == before


def test_moving_bytes_from_the_content_into_its_salt_is_seen(path):
    with unguarded(path) as database:
        seq, salt, body = database.execute("SELECT * FROM content ORDER BY seq DESC").fetchone()
        sql = "UPDATE content SET salt = ?, body = ? WHERE seq = ?"
        database.execute(sql, (salt + body[:3], body[3:], seq))
    assert rules() == {"content"}


def raise_the_cap(event):
    if event["type"] == "budget.set":
        event["limits"]["max_calls"] = 1_000_000


def test_rechaining_without_the_key_is_seen(path):
    with unguarded(path) as database:
        rechain(database, raise_the_cap)
    assert {"head_root", "fork"} <= rules()
    assert_writer_refuses(path)


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("named_in_event_zero", [False, True])
def test_rechaining_with_another_key_is_seen(path, ledger, renamed, named_in_event_zero):
    real = public_key(ledger)
    forger = Signer("forged.invalid" if renamed else real.origin, Ed25519PrivateKey.generate())

    def forge(event):
        raise_the_cap(event)
        if event["seq"] == 0 and named_in_event_zero:
            event.update(key=str(forger.key), origin=forger.key.name)

    with unguarded(path) as database:
        rechain(database, forge, forger)
    for options in ([], ["--key", real.vkey]):
        found = ralph("audit", *options, expect=1).json
        assert found["assurance"] == "none" and not found["clean"]
        ralph("status", *options, expect=1)
    assert_writer_refuses(path)


def test_truncating_to_an_older_signed_head_is_seen(path, ledger):
    older, size = checkpoint(ledger), audit(ledger).events
    set_budget(ledger, max_calls=50)
    ledger.close()
    with unguarded(path) as database:
        database.execute("DELETE FROM events WHERE seq >= ?", (size,))
        database.execute("UPDATE head SET note = ?", (older.encode(),))
    assert ("rollback", size) in {(found["rule"], found["seq"]) for found in violations()}
    assert_writer_refuses(path)


def test_rolling_the_whole_file_back_is_seen(path):
    earlier = path.read_bytes()
    ralph("budget", "--max-calls", 50)
    restore(path, earlier)
    assert rules() == {"rollback"}
    ralph("status", expect=1)
    assert_writer_refuses(path)


def test_swapping_in_another_honest_ledger_is_seen(path):
    ralph("--db", "other.db", "seed", write_manifest([section("x")]))
    restore(path, path.with_name("other.db").read_bytes())
    assert rules() == {"origin"}


@pytest.mark.parametrize(
    "statement",
    [
        "DROP TRIGGER events_no_delete",
        "DROP TABLE jobs",
        "DROP TABLE events",
        "DROP TABLE head",
        "CREATE TABLE notes (text)",
        "CREATE TRIGGER swallow BEFORE INSERT ON events BEGIN SELECT RAISE(IGNORE); END",
        "ALTER TABLE content ADD COLUMN extra",
    ],
)
def test_changing_the_schema_is_seen(path, statement):
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)
    assert rules() & {"schema", "storage"}
    assert_writer_refuses(path)


def test_an_index_that_hides_a_parked_job_is_seen(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        honest = "CREATE INDEX jobs_by_status ON jobs (status)"
        database.execute("DROP INDEX jobs_by_status")
        database.execute(f"{honest} WHERE status != 'needs_human'")
        database.execute("PRAGMA writable_schema = ON")
        database.execute("UPDATE sqlite_master SET sql = ? WHERE name = 'jobs_by_status'", [honest])
    assert ralph("jobs", "--status", "needs_human").json == []
    assert rules() == {"integrity"}


@pytest.mark.parametrize("kept", [0, 50, 5000, 0.5])
def test_a_file_that_is_cut_short_gives_violations_and_no_traceback(path, kept):
    data = path.read_bytes()
    restore(path, data[: int(len(data) * kept) if kept == 0.5 else kept])
    assert violations()
    for command in ("status", "jobs", "export", "stop"):
        ralph(command, expect=1)


def test_an_edited_projection_cannot_steer_a_writer(path):
    with unguarded(path) as database:
        database.execute("UPDATE jobs SET status = 'pending', attempts = 0")
    client = Scripted()
    with Ledger(path) as ledger:
        assert run(ledger, client).status_counts["committed"] == 2
    assert client.requests == []


def test_edited_evidence_is_never_sent_to_a_model(ledger):
    seed(ledger, [section("a"), section("b")])
    ledger.close()
    with unguarded(ledger.path) as database:
        last = "(SELECT max(seq) FROM content)"
        edited = "CAST(replace(body, '1999', '1899') AS BLOB)"
        database.execute(f"UPDATE content SET body = {edited} WHERE seq = {last}")
    client = Scripted()
    with pytest.raises(Exception, match="does not match its commitment"):
        run(ledger, client)
    assert [seen.ref for seen in client.seen] == ["a"]
    assert ralph("show", "a").json["status"] == "committed"
    assert "does not match its commitment" in ralph("show", "b", expect=1).err


def test_export_refuses_a_dirty_ledger_unless_told_and_then_marks_every_record(path):
    with unguarded(path) as database:
        database.execute("UPDATE jobs SET attempts = 9")
    refused = ralph("export", expect=1)
    assert refused.out == "" and "audit" in refused.err
    records = ralph("export", "--allow-dirty").lines
    assert [record["audit_clean"] for record in records] == [False, False]
