import os
from pathlib import Path
from typing import get_args

from ralph.application import Ledger
from ralph.application.forensics import report_loops
from ralph.domain.loop.events import LoopEvent
from ralph.projections.replay.loop_wording import diff_lines
from ralph.projections.replay.timeline import SENTENCES
from support.commands import in_terminal, ralph
from support.loops import (
    CHECK,
    FIX,
    ONLY_THE_FIXER_FIXES,
    PASSES,
    claude_result,
    events,
    loop,
    says,
    verdict,
)
from support.tampering import unguarded

HOSTILE = "<script>alert(1)</script>\x1b[2J"


def steps(story, type=None):
    found = [step for iteration in story["iterations"] for step in iteration["steps"]]
    return [step for step in found if type in (None, step["type"])]


def seq_of(type):
    return events(type)[-1]["seq"]


def test_every_event_of_a_loop_has_a_sentence_of_its_own():
    assert set(get_args(LoopEvent)) <= SENTENCES.keys()


def test_the_story_gives_each_phase_its_own_changes_checks_and_answers(project):
    loop(f"echo $RALPH_ROLE > $RALPH_ROLE.txt; {ONLY_THE_FIXER_FIXES}; echo all done")
    story = ralph("replay", "--loop").json
    assert (story["current_phase"], story["verified"]) == ("complete", True)
    assert (story["task"], story["checks"]) == ("Fix add()", [CHECK])
    assert story["commit"] == project.git("rev-parse", "HEAD")
    assert [step["seq"] for step in steps(story)] == [each["seq"] for each in events()[1:]]
    runs = steps(story, "loop.agent_returned")
    changed = [[change["path"] for change in run["changes"]] for run in runs]
    assert changed == [["implementer.txt"], ["calc.py", "fixer.txt"], []]
    assert "+    return a + b" in runs[1]["diff"]
    assert "all done" in runs[0]["reply"]
    checks = [step["checks"][0] for step in steps(story, "loop.checked")]
    assert [check["exit_code"] for check in checks] == [1, 1, 0]
    answers = steps(story, "loop.judged")[0]["answers"]
    assert [(each["id"], each["text"], each["finding"]) for each in answers[:2]] == [
        ("AC-1", "add() adds", "met"),
        ("NG-1", "A subtract()", "kept"),
    ]
    assert not any(step["prompt"] for step in steps(story))
    whole = ralph("replay", "--loop", story["id"][:6], "--verbatim").json
    assert all("Fix add()" in step["prompt"] for step in steps(whole, "loop.agent_called"))


def test_a_pass_in_words_that_crosses_a_boundary_is_told_as_a_failure():
    loop(FIX, says(verdict(NG_1="YES")), "--max-iterations", "1", expect=None)
    story = ralph("replay", "--loop").json
    assert story["why"] == "Failed: its last iteration did not pass."
    judged = steps(story, "loop.judged")[-1]
    assert "is fail: 1 of 1 criteria met" in judged["text"]
    assert [each["finding"] for each in judged["answers"][:2]] == ["met", "crossed"]


def test_the_story_gives_the_cost_of_each_run_and_of_all(tmp_path, monkeypatch):
    claude = tmp_path / "bin" / "claude"
    claude.parent.mkdir()
    claude.write_text(f"#!/bin/sh\n{FIX}; {claude_result(0.25)}\n")
    claude.chmod(0o755)
    monkeypatch.setenv("PATH", f"{claude.parent}{os.pathsep}{os.environ['PATH']}")
    ralph("loop", "Fix", "--agent", "claude", "--verifier-cmd", PASSES, "--check", CHECK)
    story = ralph("replay", "--loop").json
    assert [run["usd"] for run in steps(story, "loop.agent_returned")] == ["0.25", None]
    assert (story["usd_spent"], story["unpriced_runs"]) == ("0.25", 1)
    assert story["why"].endswith("Its fidelity is reduced.")
    assert "2 agent runs, $0.2500 spent, 1 with no known cost" in in_terminal("replay", "--loop")


def test_a_past_moment_shows_the_loop_as_it_then_stood():
    first = loop(ONLY_THE_FIXER_FIXES).json["id"]
    fixing = events("loop.agent_called")[1]["seq"]
    second = loop("echo more > more.txt").json["id"]
    assert ralph("replay", "--at", 0).json["loop"] is None
    then = ralph("replay", "--at", fixing).json["loop"]
    assert (then["id"], then["current_phase"], then["active"]) == (first, "fixing", True)
    story = ralph("replay", "--loop", "--at", fixing).json
    assert (story["id"], steps(story)[-1]["seq"], story["commit"]) == (first, fixing, None)
    now, status = ralph("replay").json["loop"], ralph("status").json["loop"]
    assert now["id"] == second
    assert all(status[key] == value for key, value in now.items() if key != "halted")
    assert "as of 0" in ralph("replay", "--loop", "--at", 0, expect=2).err
    assert f"the newest is {second}" in ralph("replay", "--loop", "zz", expect=2).err
    assert "only one of" in ralph("replay", "--loop", "--job", "1", expect=2).err


def test_altered_output_is_not_shown_and_fails_the_replay():
    loop()
    seq = seq_of("loop.checked")
    with Ledger() as ledger, unguarded(ledger.path) as database:
        database.execute("UPDATE content SET body = ? WHERE seq = ?", (b"forged", seq))
    story = ralph("replay", "--loop", expect=1).json
    assert story["first_bad_event"] == seq
    assert [step["seq"] for step in steps(story) if step["absent"] == "damaged"] == [seq]
    ralph("report", "--out", "r.html", expect=1)
    assert "The text is damaged." in Path("r.html").read_text()


def test_a_loop_whose_verdict_is_missing_is_not_told_as_complete():
    loop()
    seq = seq_of("loop.judged")
    with Ledger() as ledger, unguarded(ledger.path) as database:
        database.execute("DELETE FROM events WHERE seq = ?", (seq,))
    story = ralph("replay", "--loop", expect=1).json
    assert (story["current_phase"], story["commit"]) == ("verifying", None)
    assert not steps(story, "loop.judged")


def test_what_an_agent_writes_stays_text_in_the_terminal_and_the_report(project):
    project.write({"words": HOSTILE})
    loop(f"cat words; cp words copy; seq 500 > long; {FIX}")
    shown = in_terminal("replay", "--loop")
    assert "\x1b[2J" not in shown
    assert "\\x1b[2J" in shown
    assert "+500" not in shown
    assert "+500" in in_terminal("replay", "--loop", "--verbatim")
    ralph("report", "--out", "r.html")
    page = Path("r.html").read_text()
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt;\\x1b[2J" in page
    assert "<ins>+    return a + b</ins>" in page
    assert "AC-1 met</span> add() adds" in page


def test_a_report_keeps_the_newest_loops_and_says_what_it_left_out(monkeypatch):
    monkeypatch.setattr(report_loops, "MAX_LOOPS", 1)
    old, new = loop().json["id"], loop("echo more > more.txt").json["id"]
    (summary,) = ralph("report", "--out", "r.html").json["summaries"]
    page = Path("r.html").read_text()
    assert summary.startswith("Of 2 loops")
    assert (summary in page, new in page, old in page) == (True, True, False)


def test_a_changed_line_that_looks_like_a_header_is_kept():
    diff = "diff --git a/q b/q\nindex 1..2\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n--- note\n+++ x\n"
    assert list(diff_lines(diff))[1:] == [
        ("context", "@@ -1 +1 @@"),
        ("removed", "--- note"),
        ("added", "+++ x"),
    ]
