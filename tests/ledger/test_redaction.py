import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from ralph.adapters.store.sqlite import store as sqlite
from ralph.application import InputError, Ledger, raw_events, run, seed
from ralph.application.auditing import audited
from ralph.application.custody import erasure
from ralph.application.custody.redaction import redact, require_unredacted
from ralph.domain.dispatch.events import JobWithdrawn
from ralph.domain.ledger.content import Redacted
from ralph.domain.ledger.encoding import encode
from ralph.domain.ledger.events import ContentRedacted, Erased
from ralph.domain.ledger.values import MAX_INTEGER
from support.campaigns import Scripted, assembly, section, source, verdict
from support.commands import ralph, write_manifest
from support.custody import broken_rules, work
from support.tampering import unguarded

SECRET = "Zebulon-Quackenbush"


def on_disk(text):
    return any(text in file.read_bytes() for file in Path().glob("ralph.db*"))


def erase(job, expect=0):
    return ralph("redact", job, "--reason", "request 41", "--yes", expect=expect)


def personal(make, ref, size=1):
    evidence = [source(SECRET)]
    return make(ref, evidence=evidence, task=f"Describe {f'{SECRET} ' * size}")


def content_rows():
    with closing(sqlite3.connect("ralph.db")) as database:
        return {seq: row for seq, *row in database.execute("SELECT * FROM content")}


def forge(*events):
    with Ledger("ralph.db") as ledger, ledger.transaction() as transaction:
        transaction.append(*events)


def redaction_of(type_, subject=None):
    events = map(json.loads, raw_events(Ledger("ralph.db")))
    event = next(event for event in events if event["type"] == type_)
    erased = (Erased(seq=event["seq"], commitment=event["content"]),)
    return ContentRedacted(subject=subject or event["stream"], erased=erased).holding(b"why")


def test_redacted_text_is_in_no_byte_and_everything_else_still_works(ledger):
    verdicts = iter([verdict("FAIL", 0.9, [f"{SECRET} is misquoted"])])
    others = [section(f"other-{n}") for n in range(30)]
    seed(ledger, write_manifest([*others[:15], personal(assembly, "x", 400), *others[15:]]))
    run(ledger, Scripted(lambda seen: next(verdicts, None) if seen.is_review else None))
    before = content_rows()
    assert on_disk(SECRET.encode())

    done = erase("x").json  # The fixture's connection is still open, and so is the WAL.
    gone = before.keys() - content_rows().keys()
    assert (len(done["jobs"]), done["erased"]) == (2, len(gone))
    assert "Backups and exports" in done["note"]
    assert not on_disk(SECRET.encode())
    assert not any(on_disk(before[seq][0]) for seq in gone)

    audit = ralph("audit").json
    assert (audit["redacted"], audit["unchecked_results"]) == (len(gone), 4)
    assert ralph("status").json["status_counts"] == {
        "committed": 30,
        "superseded": 1,
        "withdrawn": 1,
    }
    ralph("rebuild")
    ralph("replay")
    ralph("replay", "--job", "x")
    assert len(ralph("export").lines) == 30
    seed(ledger, write_manifest([section("later")]))
    assert run(ledger, Scripted()).calls_used == 1
    ralph("audit")


def test_waiting_dependents_are_parked_and_those_that_read_it_are_named(ledger):
    work()
    seed(ledger, write_manifest([section("a"), assembly("waits", ["a"])]))
    done = erase("a").json
    assert (done["jobs"], done["may_quote_it"], done["parked"]) == ([1], [3], [4])
    assert ralph("audit").json["unchecked_results"] == 2
    assert [line["ref"] for line in ralph("export").lines] == ["b", "all"]


def test_erased_content_raises_by_name_and_is_not_revived(ledger):
    work("a")
    redact(ledger, "a", reason="request 41")
    with ledger.transaction() as transaction:
        job = transaction.campaign.named("a")
        with pytest.raises(InputError, match="was redacted"):
            require_unredacted(transaction.state, job, "retried")
        with ledger.reading() as reading, audited(ledger) as (_, history):
            for reader in (transaction, reading, history):
                assert reader.is_erased(job.payload)
                assert not reader.is_erased(transaction.campaign.critic.seq)
                with pytest.raises(Redacted):
                    reader.content(job.payload)


def test_a_reader_that_blocks_the_erasure_fails_it_and_a_rerun_finishes(ledger, monkeypatch):
    monkeypatch.setattr(sqlite, "SCRUB_PATIENCE_MS", 10)
    seed(ledger, write_manifest([personal(section, "x")]))
    with ledger.store.snapshot():
        assert "same command again" in erase("x", expect=4).err
    assert on_disk(SECRET.encode())
    events = ralph("audit").json["events"]

    assert erase("x").json["erased"] == 0
    assert not on_disk(SECRET.encode())
    assert ralph("audit").json["events"] == events


def test_redact_needs_consent_a_reason_and_no_run(ledger):
    work("a")
    assert "--yes" in ralph("redact", "a", "--reason", "r", expect=2).err
    assert "reason" in ralph("redact", "a", "--reason", " ", "--yes", expect=2).err
    with ledger.store.run_lock():
        assert "run lock" in erase("a", expect=2).err
    assert ralph("audit").json["redacted"] == 0


def test_a_recorded_retention_outlives_the_file_and_ends_on_its_day(monkeypatch):
    work("a")
    Path("ralph.toml").write_text("retain_days = 30")
    assert "retain_days is 30" in erase("a", expect=2).err
    with Ledger("ralph.db") as ledger, ledger.transaction() as transaction:
        erasure.record_retention(transaction, ledger.config)
    Path("ralph.toml").write_text("retain_days = 0")
    assert "retain_days is 30" in erase("a", expect=2).err

    class NextMonth(datetime):
        @classmethod
        def now(cls, tz):
            return datetime.now(UTC) + timedelta(30)

    monkeypatch.setattr(erasure, "datetime", NextMonth)
    erase("a")


def test_a_long_stream_is_erased_in_events_that_fit(monkeypatch):
    entries = (Erased(seq=MAX_INTEGER, commitment="f" * 64),) * erasure.MAX_ERASED_PER_EVENT
    largest = ContentRedacted(subject="𝕏" * 256, actor="𝕏" * 256, erased=entries)  # noqa: RUF001
    assert len(encode(largest)) < 60_000

    work("a")
    monkeypatch.setattr(erasure, "MAX_ERASED_PER_EVENT", 2)
    assert erase("a").json["erased"] == ralph("audit").json["redacted"] == 3
    assert sum(b"content.redacted" in event for event in raw_events(Ledger("ralph.db"))) == 2


def test_content_is_guarded_again_and_cannot_come_back_or_go_unrecorded():
    work("a", "b")
    before = content_rows()
    erase("a")
    seq = min(before.keys() - content_rows().keys())
    with closing(sqlite3.connect("ralph.db")) as database, pytest.raises(sqlite3.IntegrityError):
        database.execute("DELETE FROM content")
    with unguarded("ralph.db") as database:
        database.execute("INSERT INTO content VALUES (?, ?, ?)", (seq, *before[seq]))
    assert broken_rules() == {"redaction"}
    with unguarded("ralph.db") as database:
        database.execute("DELETE FROM content WHERE seq IN (?, ?)", (seq, seq + 1))
    assert broken_rules() == {"content"}


@pytest.mark.parametrize(
    "events",
    [
        lambda: [redaction_of("call.finished")],
        lambda: [redaction_of("kind.defined")],
        lambda: [redaction_of("job.enqueued", subject="job/2"), JobWithdrawn(job=2)],
    ],
    ids=["the result stands", "a prompt", "another job's content"],
)
def test_a_redaction_cannot_hide_what_a_standing_result_rests_on(events):
    work("a", "b")
    forge(*events())
    assert broken_rules() == {"redaction"}
