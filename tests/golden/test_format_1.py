"""Every release must read the files in format-1/ as they are. Never make them again to pass."""

import json
import shutil
from pathlib import Path
from typing import get_args

import pytest

from golden import answers
from golden.answers import READ
from ralph.application import Ledger, run
from ralph.domain.catalog import AnyEvent
from support.campaigns import Scripted
from support.commands import ralph

GOLDEN = Path(__file__).parent / "format-1"
EXPECTED = json.loads((GOLDEN / "expected.json").read_text())


@pytest.fixture(autouse=True)
def copy(tmp_path):
    shutil.copytree(GOLDEN, tmp_path, dirs_exist_ok=True)


def records_in(name):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def require_the_golden_records(records):
    """A later release may add a field, and may change none. Proofs grow with the tree."""
    for golden, record in zip(records_in("results.jsonl"), records, strict=True):
        del golden["proof"]
        assert golden.pop("provenance").items() <= record["provenance"].items()
        assert golden.items() <= record.items()


def test_the_ledger_holds_every_type_of_event():
    held = {event["type"] for event in ralph("events", "--raw", *READ).lines}
    assert held == {event.type for event in get_args(AnyEvent)}


def test_the_exports_hold_every_sort_of_proof():
    for name in answers.EXPORTS:
        records = records_in(name)
        jobs = [record for record in records if record["sort"] == "job"]
        assert {record["sort"] for record in records} == {"job", "loop"}
        assert {job["reviewed"] for job in jobs} == {False, True}
        assert any(job["provenance"]["revised_by"] for job in jobs)
        assert any(job["rework_count"] and job["rests_on_withdrawn"] for job in jobs)
        confirmed = EXPECTED["verification"][name]["confirmed"]
        assert confirmed == {"witness": True, "tsa": True, "folder": False}


@pytest.mark.parametrize("question", answers.QUESTIONS, ids=lambda question: question.__name__)
def test_the_answer_is_the_recorded_one_and_reading_changes_nothing(question):
    assert question() == EXPECTED[question.__name__]
    assert Path("ledger.db").read_bytes() == (GOLDEN / "ledger.db").read_bytes()
    assert not Path("ralph-home").exists()


def test_an_export_made_today_has_the_same_records():
    require_the_golden_records(ralph("export", *READ).lines)


def test_the_first_key_alone_is_enough():
    assert ralph("audit", "--db", "ledger.db", "--key", "ledger.vkey").json["assurance"] == "signed"
    assert ralph("verify", "results.csv", "--key", "ledger.vkey").json["assurance"] == "signed"


def test_the_report_tells_every_job_and_loop():
    assert ralph("report", "--out", "report.html", *READ).json["audit_clean"]
    page = Path("report.html").read_text()
    refs = [job["ref"] for job in EXPECTED["jobs"].values() if job["ref"]]
    assert [name for name in (*refs, *EXPECTED["loops"]) if name not in page] == []


def test_a_restore_goes_on_with_the_work_that_was_left():
    before = ralph("events", "--raw", *READ).out
    ralph("restore", "ledger.db", "--key", "ledger.vkey")
    Path("ralph.toml").write_text("[tiers.all]\nprice = { input = 3, output = 15 }\n")
    with Ledger() as ledger:
        run(ledger, Scripted())
    assert ralph("events", "--raw").out.startswith(before)
    assert ralph("audit", "--checkpoint", "results.jsonl.dsse.json").json["clean"]
    ralph("export", "--out", "later.jsonl", "--with-evidence")
    assert ralph("verify", "later.jsonl", "--key", ralph("key", "show").json["vkey"]).json[
        "verified"
    ]
    later = records_in("later.jsonl")
    assert [record["reviewed"] for record in later if record.get("ref") == "left"] == [True]
    require_the_golden_records(record for record in later if record.get("ref") != "left")
