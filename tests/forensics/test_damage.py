import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ralph.application import Ledger, public_key, seed
from ralph.application.forensics.replaying import replay
from support.campaigns import section
from support.commands import in_terminal, ralph
from support.tampering import rechain, unguarded

REWRITE = "UPDATE events SET state = CAST(replace(CAST(state AS TEXT), ?, ?) AS BLOB) WHERE seq = ?"
DAMAGE = {
    "edited": lambda db, seq: db.execute(REWRITE, ('"actor":"', '"actor":"x', seq)),
    "relinked": lambda db, seq: db.execute(REWRITE, ('"prev":"', '"prev":"00', seq)),
    "torn": lambda db, seq: db.execute("UPDATE events SET state = 'torn' WHERE seq = ?", (seq,)),
    "deleted": lambda db, seq: db.execute("DELETE FROM events WHERE seq = ?", (seq,)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_one_event_costs_that_event_and_no_other(eventful, damage):
    honest, key = ralph("replay").json["timeline"], public_key(eventful).vkey
    for bad in (15, 16, 30, 31, 32, len(honest) - 2):
        copy = shutil.copy(eventful.path, f"{bad}.db")
        with unguarded(copy) as database:
            DAMAGE[damage](database, bad)
        with replay(Ledger(copy, keys=[key])) as told, replay(eventful, at=bad - 1) as before:
            assert (told.verification.first_bad_event, told.as_of) == (bad, bad - 1)
            assert told.status == before.status
            shown = [(entry.seq, entry.signed) for entry in told.timeline]
        assert shown == [(seq, True) for seq in range(len(honest)) if seq != bad]


def test_every_question_names_the_first_bad_event_and_exits_1(eventful):
    with unguarded(eventful.path) as database:
        DAMAGE["edited"](database, 30)
        DAMAGE["deleted"](database, 45)
    for question in ("", "--at 5", "--at 50", "--model small", "--job who"):
        ran = ralph("replay", *question.split(), expect=1)
        assert ran.json["first_bad_event"] == 30 and "event 30" in ran.err
    assert "Event 45 does not verify" in in_terminal("replay")
    ralph("report", "--out", "r.html", expect=1)
    page = Path("r.html").read_text()
    assert "The first bad event is 30" in page and "The audit is clean" not in page


def test_a_torn_page_costs_only_the_events_near_it(ledger):
    seed(ledger, [section(f"s{number}") for number in range(100)])
    ledger.close()
    last, stored = ralph("replay").json["as_of"], bytearray(ledger.path.read_bytes())
    page = stored.index(b'"seq":50,') // 4096 * 4096
    stored[page : page + 4096] = b"\xff" * 4096
    ledger.path.write_bytes(stored)
    told = ralph("replay", expect=1).json
    shown = [entry["seq"] for entry in told["timeline"] if entry["signed"]]
    assert 32 < told["first_bad_event"] <= 50
    assert 50 not in shown and {*range(32), *range(80, last + 1)} <= set(shown)


def test_a_changed_reply_is_named_and_never_shown(eventful):
    seq = next(e["seq"] for e in ralph("replay").json["timeline"] if e["type"] == "call.finished")
    with unguarded(eventful.path) as database:
        database.execute("UPDATE content SET body = ? WHERE seq = ?", (b"forged", seq))
    assert ralph("replay", expect=1).json["first_bad_event"] == seq
    ran = ralph("replay", "--job", "who", expect=1)
    assert ran.json["first_bad_event"] == seq and "forged" not in ran.out


@pytest.mark.parametrize("topic", ["job.enqueued", "call.reserved", "job.committed"])
def test_a_changed_event_never_enters_its_jobs_story(eventful, topic):
    timeline = ralph("replay").json["timeline"]
    seq = next(e["seq"] for e in timeline if (e["type"], e["ref"]) == (topic, "who"))
    with unguarded(eventful.path) as database:
        database.execute(REWRITE, ('"actor":"', '"actor":"forged', seq))
    for job in ("who", "dossier"):
        ran = ralph("replay", "--job", job, expect=1)
        assert f"event {seq}" in ran.err and "forged" not in ran.out


HIDING = {
    "reindexed": "UPDATE events SET originator_id = 'x' WHERE seq = ?",
    "rewritten": "UPDATE events SET originator_id = 'x', "
    "state = CAST(replace(CAST(state AS TEXT), 'job/', 'x/') AS BLOB) WHERE seq = ?",
    "deleted": "DELETE FROM events WHERE seq = ?",
}


@pytest.mark.parametrize("hiding", HIDING)
def test_no_doctoring_of_rows_hides_a_withdrawal(eventful, hiding):
    with closing(sqlite3.connect(eventful.path)) as database:
        row = database.execute("SELECT * FROM jobs WHERE ref = 'who'").fetchone()
    ralph("review", "withdraw", "who", "--note", "Out of date.")
    withdrawal = ralph("events").json[0]["seq"]
    seed(eventful, [section(f"later{number}") for number in range(70)])
    with unguarded(eventful.path) as database:
        database.execute(HIDING[hiding], (withdrawal,))
        database.execute(f"REPLACE INTO jobs VALUES ({', '.join('?' * len(row))})", row)
    assert ralph("replay", "--job", "who", expect=1).json["first_bad_event"] == withdrawal
    if hiding == "reindexed":
        quick = ralph("replay", "--job", "who", "--quick").json
        assert (quick["status"], quick["scope"]) == ("committed", "inclusion_proofs")


def test_a_rechained_history_is_unconfirmed_from_end_to_end(eventful):
    with unguarded(eventful.path) as database:
        rechain(database, lambda event: event.update(actor="operator:forger"))
    for question in ((), ("--job", "who")):
        assert '"signed":true' not in ralph("replay", *question, expect=1).out.replace(" ", "")
    assert "(unconfirmed)" in in_terminal("replay")


def test_a_ledger_cannot_vouch_for_itself(eventful, monkeypatch):
    monkeypatch.setenv("RALPH_HOME", "elsewhere")
    for question in ((), ("--job", "who"), ("--source", "who")):
        ran = ralph("replay", *question, expect=1)
        assert ran.json["assurance"] == "none" and "--key" in ran.err


def test_a_read_only_copy_needs_only_the_public_key(eventful, tmp_path, monkeypatch):
    key, vault = public_key(eventful).vkey, tmp_path / "vault"
    vault.mkdir()
    copy = Path(shutil.copy(eventful.path, vault))
    stored = copy.read_bytes()
    copy.chmod(0o400)
    vault.chmod(0o500)
    monkeypatch.setenv("RALPH_HOME", "absent")
    for question in (
        "replay",
        "replay --job dossier",
        "replay --source who",
        "report --out r.html",
    ):
        ralph(*question.split(), "--db", copy, "--key", key)
    assert copy.read_bytes() == stored and not Path("absent").exists()
    assert os.getuid() == 0 or [*vault.iterdir()] == [copy]
    vault.chmod(0o700)
