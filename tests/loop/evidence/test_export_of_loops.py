import json
from pathlib import Path

import pytest

from ralph.application import Ledger
from ralph.application.auditing import audited
from ralph.application.exporting.source import Source
from ralph.domain.export.completion import CompletedLoop, check
from ralph.domain.export.proof import Unproven
from ralph.domain.export.selection import Selection
from ralph.domain.ledger.content import Content
from ralph.domain.loop.contents import Charter
from support.commands import in_terminal, ralph
from support.exports import Sent, campaign
from support.loops import CHECK, FIX, ONLY_THE_FIXER_FIXES, PASSES, events, loop
from support.tampering import unguarded

ANOTHER = "echo more > more.txt"


@pytest.fixture
def ledger(project):
    with Ledger() as opened:
        yield opened


@pytest.fixture
def send(ledger, tmp_path):
    return lambda **options: Sent(ledger, tmp_path / "results.jsonl", **options)


def proven(ledger, seq):
    """An honest exhibit of any event, with its content."""
    with audited(ledger) as (_, history):
        source = Source(history, Selection(), True)
        return source.prove([source.opened(source.exhibit(seq))])[0]


def test_a_completed_loop_is_a_proven_statement_about_its_tree(project, send):
    loop(":", PASSES, "--max-iterations", "1", expect=None)
    done = loop(ONLY_THE_FIXER_FIXES).json
    sent = send()
    (record,) = sent.records
    assert (record["loop_id"], record["fidelity"]) == (done["id"], "full")
    assert record["tree"] == project.git("rev-parse", "HEAD^{tree}")
    assert (record["commit"], record["on_branch"]) == (project.git("rev-parse", "HEAD"), True)
    assert record["checks"] == [{"command": CHECK, "exit_code": 0, "flaky": False}]
    assert record["questions"][0] == {"id": "AC-1", "text": "add() adds"}
    assert record["verdict"]["criteria"][0]["status"] == "pass"
    found = sent.verify()
    assert (found.verified, found.summary) == (True, "1 result of 2 loops")
    assert found.status_counts["loop"] == {"complete": 1, "failed": 1}
    for private in (str(project.root), "Correct the sign", "RALPH_ROLE", "return a - b"):
        assert private not in sent.path.read_text()


def test_verify_says_that_a_loop_ran_at_reduced_fidelity(send):
    ralph("loop", "Fix", "--agent-cmd", FIX, "--verifier-cmd", PASSES, "--no-commit")
    sent = send()
    (record,) = sent.records
    assert (record["fidelity"], record["checks"], record["commit"]) == ("reduced", [], None)
    assert "1 at reduced fidelity" in in_terminal("verify", sent.path, "--key", sent.key)


def test_even_the_holder_of_the_key_cannot_change_what_a_record_says(send):
    loop()
    sent = send(with_evidence=True)
    (record,) = sent.records
    assert sent.verify().verified
    for name in record.keys() - {"sort", "proof", "provenance"}:
        sent.write([record | {name: "forged"}])
        sent.sign_again()
        assert f"its `{name}` is not what its proof says" in sent.problems()
    start = {name: record["proof"][0][name] for name in ("event", "path")}
    sent.write([record | {"proof": [start, *record["proof"][1:]]}])
    sent.sign_again()
    assert "lacks the charter" in sent.problems()


def test_honest_events_cannot_be_spliced_into_another_proof(ledger, send):
    loop(ONLY_THE_FIXER_FIXES)
    loop(ANOTHER)
    failed = proven(ledger, events("loop.checked")[1]["seq"])
    fixer = proven(ledger, events("loop.agent_returned")[1]["seq"])
    survey = proven(ledger, events("loop.checked")[0]["seq"])
    sent = send()
    first, second = sent.records
    start, checks, *rest = first["proof"]
    bare = {name: checks[name] for name in ("event", "path")}
    forgeries = {
        "not of one tree": [start, failed, *rest],
        "does not follow": [start, survey, fixer, *rest[1:]],
        "different loops": [start, *second["proof"][1:]],
        "by which a loop completes": [start, *rest],
        "lacks the checks' results": [start, bare, *rest],
    }
    for problem, proof in forgeries.items():
        sent.write([first | {"proof": proof}, second])
        sent.sign_again()
        assert problem in sent.problems()
    sent.write([first])
    sent.sign_again(lambda predicate: predicate["sorts"]["loop"].update(records=1))
    assert "the envelope says 2 complete" in sent.problems()


def test_a_log_that_was_never_audited_proves_no_completion_without_a_pass(ledger):
    loop()
    kinds = ("started", "checked", "agent_returned", "judged", "completed")
    seqs = [events(f"loop.{kind}")[-1]["seq"] for kind in kinds]
    with audited(ledger) as (_, history):
        source = Source(history, Selection(), True)
        honest = [source.opened(source.exhibit(seq)) for seq in seqs]

    def refusal(place, old=b"", new=b"", **fields):
        exhibits, (event, data, content) = [*honest], honest[place]
        assert old in content.body
        edited = Content(content.salt, content.body.replace(old, new))
        exhibits[place] = type(honest[0])(event.but(**fields), data, edited)
        with pytest.raises(Unproven) as raised:
            check(CompletedLoop.of(exhibits), Charter.read(exhibits[0].content.body))
        return str(raised.value)

    assert "did not pass" in refusal(1, passed=0)
    assert "did not pass" in refusal(1, protected=1)
    assert "results are not" in refusal(1, b'"exit_code":0', b'"exit_code":1')
    assert "not the ones that were frozen" in refusal(1, b"grep -n", b"true")
    assert "verifier that finished" in refusal(2, role="fixer")
    assert "no pass" in refusal(3, verdict="fail")
    assert "no pass" in refusal(3, criteria_met=0)
    assert "content is not" in refusal(3, b'"NO"', b'"YES"')
    assert "unanswered" in refusal(3, b"calc.py:2", b"")
    assert "questions that were frozen" in refusal(3, b"AC-1", b"AC-9")
    assert "match its charter" in refusal(0, fidelity="reduced")


def test_loops_follow_jobs_and_are_selected_by_time_alone(ledger, send):
    loop()
    campaign(ledger)
    since = send().done.events
    newer = loop(ANOTHER).json["id"]
    sent = send()
    assert [each["sort"] for each in sent.records] == ["job"] * 4 + ["loop"] * 2
    assert sent.verify().summary == "6 results of 5 jobs and 2 loops"
    assert [each["loop_id"] for each in send(since=since).records] == [newer]
    sent = send(jobs=["acme"])
    assert [each["sort"] for each in sent.records] == ["job"]
    assert sent.verify().verified


def test_a_page_of_a_ledger_with_only_loops_says_where_they_are(tmp_path):
    loop()
    ralph("export", "--out", tmp_path / "notes.html")
    assert "The completed loops are in the records" in Path(tmp_path, "notes.html").read_text()


def test_a_dirty_export_does_not_repeat_an_altered_verdict(ledger):
    loop()
    seq = events("loop.judged")[0]["seq"]
    with unguarded(ledger.path) as database:
        database.execute("UPDATE content SET body = ? WHERE seq = ?", (b"{}", seq))
    ralph("export", expect=1)
    record = json.loads(ralph("export", "--allow-dirty").out)
    assert (record["audit_clean"], record["verdict"], record["proof"]) == (False, None, None)
