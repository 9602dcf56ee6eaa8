import json
import tempfile
import typing
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.application import Ledger, raw_events, retry, run, seed, set_budget, status, withdraw
from ralph.application.forensics.replaying import replay
from ralph.application.forensics.stories import replay_job
from ralph.application.ledger.writer import Writer
from ralph.domain.dispatch.events import DispatchEvent
from ralph.domain.ledger.events import Event, LedgerEvent
from ralph.projections.replay.timeline import SENTENCES, Narrator
from support.campaigns import answering, assembly, section, verdict
from support.commands import in_terminal, ralph
from support.model_server import ModelServer, Raw

ANSWERS = {
    "good": lambda seen: None,
    "weak": lambda seen: (
        verdict("FAIL", 0.9, ["Naïve 日本語"]) if seen.is_review else seen.good(confidence=0.1)
    ),
    "garbage": lambda seen: "not JSON",
    "refused": lambda seen: Raw(400, {"error": {"message": "no"}}),
}
graphs = st.lists(
    st.tuples(st.sampled_from([section, assembly]), st.sets(st.integers(0, 3), max_size=2)),
    min_size=2,
    max_size=4,
)


@settings(max_examples=8)
@given(graphs, st.lists(st.sampled_from([*ANSWERS, "good"]), min_size=3), st.integers(1, 3))
def test_replay_gives_every_status_that_was_seen_and_every_request_that_was_sent(
    graph, answers, concurrency
):
    jobs = [
        make(f"j{n}", [f"j{up}" for up in sorted(ups) if up < n])
        for n, (make, ups) in enumerate(graph)
    ]
    upcoming, seen_live = iter(answers), {}
    with (
        tempfile.TemporaryDirectory() as folder,
        Ledger(Path(folder) / "ledger.db") as ledger,
        ModelServer(answering(lambda seen: ANSWERS[next(upcoming, "good")](seen))) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(Writer, "transaction", watched(ledger, seen_live))
        endpoint = {"provider": "openai", "base_url": server.url, "api_key_env": "", "model": "m"}
        seed(ledger, jobs)
        run(ledger, concurrency=concurrency, max_calls=3, **endpoint)
        set_budget(ledger, max_calls=99)
        withdraw(ledger, "j0", note="Look again.")
        retry(ledger, ["j0"], note="Be “careful”.")
        run(ledger, concurrency=concurrency, **endpoint)

        assert len(seen_live) > 6
        for seq, live in seen_live.items():
            with replay(ledger, at=seq) as then:
                assert then.status == {name: live[name] for name in then.status}
                assert [entry.seq for entry in then.timeline] == list(range(seq + 1))
        told = [replay_job(ledger, job["ref"]) for job in jobs]
        assert {each.verification.scope for each in told} == {"whole_chain"}
        steps = [step for each in told for g in each.story.generations for step in g.steps]
        rendered = [(step.request.system, step.request.user) for step in steps if step.request]
        assert sorted(rendered) == sorted((sent.system, sent.user) for sent in server.requests)
        for job, quick in zip(jobs, told, strict=True):
            assert replay_job(ledger, job["ref"], at="9999-01-01").story == quick.story


def watched(ledger, seen_live, real=Writer.transaction):
    """Ask `status` after every write, which is each place at which the log ever ended."""

    @contextmanager
    def transaction(*arguments, **options):
        with real(*arguments, **options) as open_transaction:
            yield open_transaction
        live = status(ledger)
        seen_live[live["event_log"]["count"] - 1] = live

    return transaction


def test_a_pipe_gets_the_totals_and_a_sentence_for_every_event(eventful):
    told, live = ralph("replay").json, ralph("status").json
    assert (told["verified"], told["as_of"]) == (True, live["event_log"]["count"] - 1)
    assert told["status_counts"] == live["status_counts"]
    assert told["campaign_budget"] == live["campaign_budget"]
    types = [json.loads(data)["type"] for data in raw_events(eventful)]
    assert [entry["type"] for entry in told["timeline"]] == types


def test_from_and_at_bound_the_timeline_and_keep_what_came_before_in_mind(eventful):
    whole = ralph("replay").json["timeline"]
    assert ralph("replay", "--from", 20, "--at", 30).json["timeline"] == whole[20:31]
    assert ralph("replay", "--from", "2999-01-01").json["timeline"] == []


def test_a_time_finds_its_place_in_any_zone(eventful):
    whole = ralph("replay").json["timeline"]
    at = whole[30]["at"]
    east = (datetime.fromisoformat(at[:-1]) + timedelta(hours=2)).isoformat() + "+02:00"
    for written in (at, at[:-1], east):
        told = ralph("replay", "--from", written, "--at", written).json["timeline"]
        assert told == [entry for entry in whole if entry["at"] == at]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--at 9999", "past the last event"),
        ("--at -1", "neither an event's number nor a time"),
        ("--at yesterday", "neither an event's number nor a time"),
        ("--at 1999-01-01", "before the ledger's first event"),
        ("--from 9 --at 3", "comes after"),
        ("--job nobody", "no job has the id or ref"),
        ("--job who --at 2", "as of 2, no job"),
        ("--job who --model small", "only one of"),
        ("--source who --at 3", "--at with that, --job or --loop"),
        ("--verbatim", "goes with --job"),
    ],
)
def test_a_bad_question_is_refused_by_its_cause(eventful, arguments, cause):
    refused = ralph("replay", *arguments.split(), expect=2)
    assert cause in refused.err and not refused.out


def test_every_ledger_and_dispatch_event_has_its_sentence():
    assert {*typing.get_args(LedgerEvent | DispatchEvent)} - SENTENCES.keys() == set()


def test_an_event_with_no_sentence_still_shows_its_fields():
    class Novel(Event, tag="thing.happened"):
        times: int

    assert Narrator().tell(Novel(times=3)).text == "thing.happened: times 3"


def test_a_terminal_gets_prose(eventful):
    shown = in_terminal("replay", columns=200)
    assert "Escalated from T1 to T2: its confidence was below the floor of 0.7." in shown
    assert "As of event" in shown and "{" not in shown and "job.claimed" not in shown


def test_the_custody_of_a_ledger_is_told_across_a_restore(eventful):
    Path("anchors").mkdir()
    for command in (
        "stop",
        "resume",
        "key rotate",
        "anchor --to anchors",
        "export --out results.jsonl",
        "backup --out backup.db",
        "restore backup.db --db restored.db",
    ):
        ralph(*command.split())
    told = " ".join(e["text"] for e in ralph("replay", "--db", "restored.db").json["timeline"])
    for words in (
        "asked for work to stop",
        "allowed work to resume",
        "changed the signing key, with the old key's endorsement",
        "Anchored a checkpoint with the folder",
        "signed an export of 4 results",
        "No event is known to be lost",
    ):
        assert words in told
    story = ralph("replay", "--job", "dossier", "--db", "restored.db").json
    assert story["scope"] == "whole_chain"
    assert ralph("report", "--out", "r.html", "--db", "restored.db").json["audit_clean"]
