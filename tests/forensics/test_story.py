import os
import re
import threading
from decimal import Decimal
from hashlib import sha256
from pathlib import Path

import pytest
from msgspec.structs import replace

from ralph.application import run, seed, withdraw
from ralph.application.dispatch import claiming
from ralph.application.forensics.stories import replay_job
from ralph.projections.replay.quotes import Excerpt
from support.campaigns import Scripted, section, source
from support.commands import in_terminal, ralph, start, wait_until
from support.investigations import ISSUE, eventful_jobs, run_eventful, run_hostile
from support.model_server import ModelServer
from support.tampering import unguarded


def steps_of(story, kind=None):
    steps = (step for generation in story["generations"] for step in generation["steps"])
    return [step for step in steps if kind in (None, step["type"])]


def test_a_reworked_job_tells_its_calls_verdicts_rule_and_diff(ledger):
    client = run_eventful(ledger)
    story = ralph("replay", "--job", "dossier").json
    first, second = story["generations"]
    assert (story["status"], story["reviewed"], story["verified"]) == ("committed", True, True)
    assert "risk of 0.1 is below the limit of 0.3" in story["why"]
    assert (first["status"], first["verdict"]["CRITICAL_ISSUES"]) == ("superseded", [ISSUE])
    assert [line[0] + line.partition("]")[2] for line in second["diff"] if "statement" in line] == [
        "-.statement: It was founded in 1999.",
        "+.statement: It dates from 1999.",
    ]
    sent = [seen.request for seen in client.seen if seen.ref == "dossier"]
    told = [step["request"] for step in steps_of(story, "call.reserved")]
    assert [(r["system"], r["user"]) for r in told] == [(r.system, r.user) for r in sent]
    assert told[0]["prompt_hash"] == sha256(sent[0].system.encode()).hexdigest()
    assert ISSUE in steps_of(story, "call.finished")[1]["reply"]
    assert [up["ref"] for up in story["depends_on"]] == ["who", "where"]
    assert ralph("replay", "--job", first["job_id"]).json == story


def test_the_cost_of_every_lineage_adds_up_to_the_campaigns(ledger):
    prices = (f"[tiers.t{n}]\nprice = {{ input = {n}.0, output = 7.0 }}\n" for n in (1, 2, 3))
    Path("ralph.toml").write_text("".join(prices))
    with type(ledger)(ledger.path) as priced:
        run_eventful(priced)
    costs = [ralph("replay", "--job", job["ref"]).json["cost"] for job in eventful_jobs()]
    budget = ralph("status").json["campaign_budget"]
    assert sum(Decimal(cost["usd_spent"]) for cost in costs) == Decimal(budget["usd_spent"]) > 0
    assert sum(cost["calls"] for cost in costs) == budget["calls_reserved"]


def test_a_rule_is_told_as_it_stood_at_the_time(eventful):
    Path("ralph.toml").write_text("[policy]\nconfidence_floor = 0.85\n")
    ralph("init")
    assert "floor of 0.7" in ralph("replay", "--job", "doubtful").json["why"]


def test_a_story_can_stop_at_an_earlier_moment(eventful):
    (sent_back,) = steps_of(ralph("replay", "--job", "dossier").json, "job.superseded")
    then = ralph("replay", "--job", "dossier", "--at", sent_back["seq"] - 2).json
    assert (then["status"], len(then["generations"])) == ("awaiting_review", 1)


def test_a_person_is_named_with_their_note(eventful):
    ralph("review", "withdraw", "who", "--note", "Wrong firm.", "--operator", "auditor")
    story = ralph("replay", "--job", "who").json
    assert story["why"] == "auditor withdrew it."
    assert steps_of(story)[-1]["notes"] == ["Wrong firm."]


def test_a_call_orphaned_by_a_crash_is_told_with_the_run_that_died(ledger):
    seed(ledger, [section("who")])
    release = threading.Event()
    Path("ralph.toml").write_text("".join(f'[tiers.t{n}]\nmodel = "m"\n' for n in (1, 2, 3)))
    with ModelServer(lambda _: release.wait(60) and "late") as server:
        endpoint = ("--provider", "openai", "--base-url", server.url)
        environment = os.environ | {"OPENAI_API_KEY": "k"}
        with start("run", *endpoint, env=environment) as process:
            wait_until(lambda: server.requests)
            process.kill()
        release.set()
    assert ralph("replay", "--job", "who").json["status"] == "running"
    run(ledger, Scripted())
    story = ralph("replay", "--job", "who").json
    assert story["scope"] == "whole_chain" and story["cost"]["calls"] == 2
    assert len(steps_of(story, "run.declared_dead")) == 1


def test_an_update_shows_its_new_payload_and_old_requests_still_render(eventful):
    jobs = eventful_jobs()
    jobs[0]["payload"]["evidence"][0]["excerpt"] += " It has moved."
    seed(eventful, jobs, update=True)
    run(eventful, Scripted())
    for ref in ("who", "dossier", "digest"):
        story = ralph("replay", "--job", ref).json
        assert (story["status"], story["scope"]) == ("committed", "whole_chain")
    assert ralph("replay", "--job", "who").json["generations"][1]["diff"][1].endswith("has moved.")


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE jobs SET ref = CASE ref WHEN 'who' THEN 'where' WHEN 'where' THEN 'who' END",
        "UPDATE jobs SET status = 'committed', payload = payload + 1",
        "DELETE FROM jobs",
        "DROP TABLE jobs",
        "DROP TABLE tree",
        "UPDATE tree SET digest = zeroblob(32) WHERE size = 32",
    ],
)
def test_no_derived_row_can_change_a_story(eventful, edit):
    withdraw(eventful, "who")
    honest = replay_job(eventful, "who").story
    with unguarded(eventful.path) as database:
        database.execute(edit)
    told = replay_job(eventful, "who")
    assert told.story == honest and told.verification.verified


@pytest.mark.parametrize("topic", ["job.withdrawn", "call.finished"])
def test_an_event_hidden_from_the_index_is_told_all_the_same(eventful, topic):
    withdraw(eventful, "who")
    honest = replay_job(eventful, "who").story
    with unguarded(eventful.path) as database:
        database.execute(
            "UPDATE events SET originator_id = 'x' WHERE originator_id = 'job/1' AND topic = ?",
            (topic,),
        )
    told = replay_job(eventful, "who")
    assert told.story == honest and told.verification.violations[0].rule == "event_columns"


def test_a_request_that_is_not_the_one_committed_to_is_never_shown(ledger, monkeypatch):
    render = claiming.render
    monkeypatch.setattr(claiming, "render", lambda *a: replace(render(*a), commitment="0" * 64))
    seed(ledger, [section("who")])
    run(ledger, Scripted())
    story = ralph("replay", "--job", "who", expect=1).json
    (reserved,) = steps_of(story, "call.reserved")
    assert (reserved["request"], story["first_bad_event"]) == (None, reserved["seq"])
    assert ralph("report", "--out", "r.html", expect=1).json["audit_clean"] is False


def test_redacted_content_is_called_redacted_and_is_no_damage(eventful):
    ralph("redact", "who", "--reason", "Personal data.", "--yes")
    for more in ((), ("--at", "9999-01-01")):
        ran = ralph("replay", "--job", "who", *more)
        assert ran.json["absent"] == steps_of(ran.json, "call.finished")[0]["absent"] == "redacted"
        assert steps_of(ran.json, "content.redacted")[0]["notes"] == ["Personal data."]
        assert source("who")["excerpt"] not in ran.out
    downstream = ralph("replay", "--job", "dossier").json
    assert downstream["scope"] == "whole_chain"
    assert {step["absent"] for step in steps_of(downstream, "call.reserved")} == {"redacted"}
    assert any("redacted job 1" in entry["text"] for entry in ralph("replay").json["timeline"])
    traced = ralph("replay", "--source", "who").json["affected"]
    assert [(each["ref"], each["certain"]) for each in traced] == [
        ("dossier", False),
        ("digest", False),
    ]
    assert "redacted" in traced[0]["how"]
    ralph("report", "--out", "r.html")
    assert "Its content is redacted" in Path("r.html").read_text()
    ralph("rebuild")
    ralph("audit")


def test_model_text_stays_text_in_a_terminal(ledger):
    run_hostile(ledger)
    for job in ("1", "garbled", "refused"):
        shown = in_terminal("replay", "--job", job, "--verbatim", columns=400)
        assert r"[bold red]loud[/] \x1b]0;title\x07\x1b[2J\x9b31m\u202eend" in shown
        assert not re.search("[\x1b\x07\x9b\u202e]", re.sub(r"\x1b\[[0-9;]*m", "", shown))


@pytest.mark.parametrize(
    ("quote", "excerpt", "marked"),
    [
        ("said 'no' to it", "He  said \u201cno\u201d\n to it. Then", "said \u201cno\u201d\n to it"),
        ("office staff", "An o\ufb03ce sta\ufb00 list", "o\ufb03ce sta\ufb00"),
        ("caf\u00e9 opened", "The cafe\u0301 opened late", "cafe\u0301 opened"),
        ("\u00e9lan caf\u00e9", "An e\u0301lan cafe\u0301 here", "e\u0301lan cafe\u0301"),
        ("東京に本社", "当社は東京に本社がある", "東京に本社"),
    ],
)
def test_a_quote_is_marked_as_the_source_wrote_it(quote, excerpt, marked):
    for text in (excerpt, "Filler  with a \ufb01 ligature.\n\n" * 333 + " " * 900 + excerpt):
        assert text[slice(*Excerpt(text).locate(quote))] == marked


def test_a_quote_is_not_marked_inside_a_larger_number():
    assert Excerpt("2.5 million in sales, 5 million in sales").locate("5 million in")[0] == 22
