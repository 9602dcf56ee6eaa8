import re
from pathlib import Path

import pytest

from ralph.application.forensics import report_jobs
from support.commands import ralph


def written():
    summary = ralph("report", "--out", "r.html").json
    return summary, Path("r.html").read_text()


def test_the_verdict_and_checkpoint_come_first_in_an_owner_only_file(eventful):
    summary, page = written()
    assert (summary["audit_clean"], summary["summaries"]) == (True, [])
    note = ralph("checkpoint").out
    assert page.index("The audit is clean") < page.index(note) < page.index("<h2>Overview")
    assert Path("r.html").stat().st_mode & 0o777 == 0o600


def test_past_its_limits_it_keeps_the_trouble_and_says_what_it_left_out(eventful, monkeypatch):
    monkeypatch.setattr(report_jobs, "MAX_ROWS", 4)
    monkeypatch.setattr(report_jobs, "MAX_STORIES", 3)
    summary, page = written()
    assert "summary of 6 jobs. The table lists 4 of them, and 3 open" in summary["summaries"][0]
    assert summary["summaries"][0] in page
    assert re.findall(r'<h3 id="[^"]*">(\w+)', page) == ["who", "doubtful", "dossier"]
    assert set(re.findall(r'href="#([^"]*)"', page)) <= set(re.findall(r' id="([^"]*)"', page))


def test_large_stories_are_left_out_by_their_bytes(eventful, monkeypatch):
    monkeypatch.setattr(report_jobs, "MAX_STORY_BYTES", 10)
    summary, page = written()
    assert "0 open in full" in summary["summaries"][0] and "<dialog" not in page


def test_a_ledger_with_no_jobs_has_a_report(ledger):
    ralph("init")
    assert "The audit is clean" in written()[1]


@pytest.mark.parametrize("out", ["ralph.db", "link.html", "missing/r.html", "folder.html"])
def test_a_wrong_destination_is_refused_before_anything_is_written(eventful, out):
    Path("link.html").symlink_to("ralph.db")
    Path("folder.html").mkdir()
    assert "--out" in ralph("report", "--out", out, expect=2).err
    ralph("audit")
