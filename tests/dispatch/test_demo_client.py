import json
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.adapters.demo import CRITIC_MODEL, WORKER_MODEL, DemoClient
from ralph.domain.dispatch.calls import CallFailed, Rejected, Request
from ralph.domain.dispatch.messages import Dependency, critic_message, worker_message
from ralph.domain.dispatch.replies import read_result, read_verdict
from ralph.domain.dispatch.terms import Failure, Tier
from support.needs import shared


def ask(tier, kind, message):
    return DemoClient().complete(Request(tier, kind, "demo", "", message.decode(), {}, 4096, 5.0))


def draft(tier, kind, payload, dependencies=(), brief=None):
    reply = ask(tier, kind, worker_message(payload, dependencies, brief))
    assert reply.model == WORKER_MODEL
    return json.loads(read_result(reply.text, kind, payload, dependencies, 12).body)


def review(kind, payload, result, dependencies=()):
    reply = ask(Tier.T3, kind, critic_message(kind, payload, dependencies, result, None))
    assert reply.model == CRITIC_MODEL
    return read_verdict(reply.text).verdict


def pack(*excerpts, task="Describe Quillon Mills.", **more):
    evidence = [
        {"source_id": str(n), "url": f"https://s{n}.invalid/", "excerpt": excerpt}
        for n, excerpt in enumerate(excerpts)
    ]
    return {"task": task, "evidence": evidence, **more}


def work(job, dependencies, steps, brief=None):
    """One generation of a job, noting each step. None means that it parks."""
    kind, payload = job["kind"], job["payload"]
    for tier in [Tier.T2] if kind == "dossier_assemble" else [Tier.T1, Tier.T2]:
        steps.append(tier.name)
        try:
            result = draft(tier, kind, payload, dependencies, brief)
        except Rejected:
            continue
        if result["CONFIDENCE"] < 0.7:
            continue
        if kind == "dossier_section":
            return result
        verdict = review(kind, payload, result, dependencies)
        steps.append(verdict.VERDICT)
        if not verdict.CRITICAL_ISSUES:
            return result
        assert brief is None, "the rework did not satisfy the critic"
        return work(job, dependencies, steps, {"critical_issues": verdict.CRITICAL_ISSUES})
    steps.append("parked")
    return None


def play(manifest):
    committed, stories = {}, {}
    for number, job in enumerate(json.loads(manifest.read_bytes())["jobs"], 1):
        ref, needs, steps = job["ref"], job.get("depends_on", []), []
        if set(needs) <= set(committed) and (
            result := work(job, [committed[need] for need in needs], steps)
        ):
            committed[ref] = Dependency(number, ref, job["kind"], job["payload"].copy, result)
        stories[ref] = " ".join(steps) or "blocked"
    return stories, committed


def test_bundled_campaign_shows_escalation_rework_assembly_and_parking():
    stories, committed = play(files("ralph.adapters.demo") / "campaign.json")
    assert stories == {
        "tidewick-who": "T1",
        "tidewick-where": "T1 T2",
        "tidewick-how": "T1",
        "tidewick-viability": "T1",
        "tidewick-dossier": "T2 FAIL T2 PASS",
        "boatyard-scout": "T1 PASS",
        "fogbank-viability": "T1 T2 parked",
    }
    markdown = committed["tidewick-dossier"].result["RESULT"]["markdown"]
    assert "Sources disagree: 6 ferries" in markdown
    assert "3.1 million crowns" in markdown


def test_the_originals_manifest_commits_all_but_the_firm_that_may_not_exist():
    stories, committed = play(shared("samples/original-dispatch/manifest.json"))
    assert set(stories) - set(committed) == {"teapot-who", "teapot-how", "teapot-dossier"}


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("Quillon Mills runs 90 looms.", "gives 90"),
        ("Quillon Mills runs 40 looms.", "hedges with 'Reportedly'"),
    ],
)
def test_critic_fails_a_statement_that_goes_beyond_its_real_quote(statement, complaint):
    payload = pack("Reportedly, Quillon Mills runs 40 looms.")
    result = draft(Tier.T2, "dossier_assemble", payload)
    assert not review("dossier_assemble", payload, result).CRITICAL_ISSUES
    result["RESULT"]["claims"][0] |= {"statement": statement, "quote": "Mills runs 40 looms"}
    assert complaint in review("dossier_assemble", payload, result).CRITICAL_ISSUES[0]


def test_counts_for_different_years_are_no_conflict():
    payload = pack("In 2020 it ran 40 looms.", "In 2024 it ran 55 looms.")
    result = draft(Tier.T2, "dossier_assemble", payload)
    assert review("dossier_assemble", payload, result).VERDICT == "PASS"


def test_a_note_admits_a_conflict_once_the_critic_has_raised_it():
    payload = pack("Quillon Mills runs 40 looms. The sky was grey.", "Inspectors saw 12 looms.")
    first = json.loads(ask(Tier.T1, "note", worker_message(payload, (), None)).text)
    assert [claim["quote"] for claim in first["RESULT"]["claims"]] == [
        "Quillon Mills runs 40 looms."
    ]
    brief = {"critical_issues": review("note", payload, first).CRITICAL_ISSUES}
    second = json.loads(ask(Tier.T1, "note", worker_message(payload, (), brief)).text)
    assert "12 looms" in second["RESULT"]["markdown"]
    assert review("note", payload, second).VERDICT == "PASS"


def test_scout_leaves_out_places_repeats_and_excluded_names():
    payload = pack(
        "Quillon Mills weaves in Upper Marl. Its rivals are Tarn Cloth and Big Loom.",
        "Quillon Mills is old.",
        exclusion_list=["big  loom"],
    )
    for tier, names in {Tier.T1: [], Tier.T2: ["Tarn Cloth"]}.items():
        result = json.loads(ask(tier, "scout", worker_message(payload, (), None)).text)["RESULT"]
        assert [found["name"] for found in result["candidates"]] == ["Quillon Mills", *names]


def test_an_unknown_kind_is_refused():
    with pytest.raises(CallFailed, match="'sonnet'") as failed:
        ask(Tier.T1, "sonnet", worker_message(pack(), (), None))
    assert failed.value.failure is Failure.REQUEST_REFUSED


WORDS = [
    "It employs",
    "owned",
    "2.5",
    "14 otters",
    "9 otters",
    "may",
    ".",
    "\n",
    "月",
    "é",
    '"',
    " ",
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=14).map(" ".join), max_size=3))
def test_any_evidence_gives_a_section_whose_quotes_are_real(excerpts):
    result = draft(Tier.T2, "dossier_section", pack(*excerpts, section="who"))
    assert bool(result["RESULT"]["not_disclosed"]) == (result["CONFIDENCE"] < 0.7)
