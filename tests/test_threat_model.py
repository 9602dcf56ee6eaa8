"""The threat model names real tests, and the limits that it admits to are as it says."""

import json
import re
from contextlib import closing
from pathlib import Path

from ralph.adapters.store.sqlite.connection import connect_to_write
from ralph.application import Ledger, audit, raw_events, run, seed
from support.campaigns import Scripted, assembly, section
from support.commands import ralph
from support.custody import (
    broken_rules,
    lose,
    roll_back_to,
    save_checkpoint,
    vkey,
    work,
)
from support.tampering import unguarded

TESTS = Path(__file__).parent
PAGE = TESTS.parent / "docs" / "threat-model.md"


def test_every_test_that_the_page_names_exists():
    named = set(re.findall(r"`(test_\w+)`", PAGE.read_text()))
    sources = "".join(file.read_text() for file in TESTS.rglob("test_*.py"))
    assert named
    assert named - set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE)) == set()


def test_every_control_on_the_page_names_a_test():
    tables = re.findall(r"^\| Control \| Tests \|\n.*\n((?:\|.*\n)+)", PAGE.read_text(), re.M)
    controls = "".join(tables).splitlines()
    assert controls
    assert [row for row in controls if "`test_" not in row] == []


def test_a_writer_syncs_its_log_fully_and_enforces_foreign_keys(ledger):
    seed(ledger, [section("a")])
    wanted = {"journal_mode": "wal", "synchronous": 2, "fullfsync": 1, "foreign_keys": 1}
    with closing(connect_to_write(ledger.path)) as database:
        found = {name: database.execute(f"PRAGMA {name}").fetchone()[0] for name in wanted}
    assert found == wanted


def test_a_run_that_drains_its_queue_says_how_many_jobs_need_a_person(ledger):
    seed(ledger, [section("a"), section("b"), section("c")])
    ran = run(ledger, Scripted(lambda seen: None if seen.ref == "a" else "{}"))
    assert re.search(r"\b2 .*(human|person)", ran.stop_reason)


def test_a_valid_result_near_the_size_limit_reaches_the_critic_whole(ledger):
    def large(seen):
        if not seen.is_review:
            reply = json.loads(seen.good())
            reply["RESULT"]["claims"] *= 100
            reply["RESULT"]["markdown"] = "word " * 380_000
            return json.dumps(reply)
        return None

    seed(ledger, [assembly("a")])
    client = Scripted(large)
    assert run(ledger, client).status_counts == {"committed": 1}
    assert client.requests[-1].user.count("word ") >= 380_000


def test_a_false_statement_with_a_real_quote_commits_if_the_critic_lets_it(ledger):
    seed(ledger, [section("unreviewed"), assembly("reviewed")])
    lying = Scripted(lambda seen: seen.good(statement="It was founded in 1066."))
    assert run(ledger, lying).status_counts == {"committed": 2}
    assert audit(ledger).clean


def test_the_quick_reads_show_an_edited_table_and_the_audit_does_not_pass_it():
    work("a")
    with unguarded("ralph.db") as database:
        database.execute("UPDATE jobs SET status = 'withdrawn'")
    assert ralph("jobs").json[0]["status"] == "withdrawn"
    assert broken_rules() == {"projection"}


def test_a_staged_restore_rewrites_what_follows_the_last_surviving_anchor_and_shows_as_a_loss():
    work("a")
    first = vkey()
    early = save_checkpoint("early.checkpoint")
    ralph("backup", "--out", "early.db")
    work("unwelcome")
    late = save_checkpoint("late.checkpoint")
    roll_back_to("early.db")
    early_size = ralph("audit").json["events"]
    ralph("budget", "--max-calls", 99)
    ralph("backup", "--out", "staged.db")
    held = ["--key", first, "--checkpoint", early, "--checkpoint", late]
    assert broken_rules(*held) == {"rollback"}

    lose()
    ralph("restore", "staged.db", *held)
    assert broken_rules(*held) == {"lost_checkpoint"}
    found = ralph("audit", "--key", first, "--checkpoint", early).json
    assert (found["clean"], found["assurance"]) == (True, "anchored")
    assert found["lost_events"] > 0
    assert [anchor["size"] for anchor in found["anchors"]] == [early_size]
    assert not any(b"unwelcome" in event for event in raw_events(Ledger("ralph.db")))


def test_a_name_is_self_declared_and_outlives_a_redaction_with_the_ref_and_key(monkeypatch):
    monkeypatch.setenv("RALPH_OPERATOR", "anyone at all")
    work("a ref")
    ralph("redact", "a ref", "--reason", "asked for", "--yes")
    events = map(json.loads, raw_events(Ledger("ralph.db")))
    (enqueued,) = (event for event in events if event["type"] == "job.enqueued")
    kept = enqueued["actor"], enqueued["ref"], enqueued["key"]
    assert kept == ("operator:anyone at all", "a ref", "manifest:a ref")
