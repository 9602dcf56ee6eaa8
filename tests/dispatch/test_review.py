"""People can move parked work, and none of their commands bypasses the gate."""

import json
from pathlib import Path

import pytest

from ralph.application import audit, jobs, results, run, seed, show, withdraw
from support.campaigns import Scripted, assembly, result, section, source, verdict
from support.commands import ralph


@pytest.fixture
def parked(ledger):
    """`bad` is parked, with `mid` and `top` behind it."""
    seed(ledger, [section("ok"), section("bad"), assembly("mid", ["ok", "bad"])])
    seed(ledger, [assembly("top", ["mid"])])
    run(ledger, Scripted(lambda seen: "{}" if seen.ref == "bad" else None))
    yield
    assert audit(ledger).clean


def statuses(ledger):
    return {job.ref: job.status for job in jobs(ledger)}


def correction(**changes):
    Path("fix.json").write_text(result("dossier_section", {"evidence": [source("bad")]}, **changes))
    return "fix.json"


@pytest.mark.parametrize(
    "choice", [["bad"], ["bad", "top"], ["--all"], ["--reason=contract_broken"]]
)
def test_a_parked_job_is_retried_and_its_dependents_commit(ledger, parked, choice):
    revived = ralph(
        "review", "retry", *choice, "--note", "Use the filing.", "--operator", "ops"
    ).json
    assert revived == {"replacements": {"2": 5}, "released": [3, 4]}
    assert ralph("events", "--job-id", 2).json[0]["actor"] == "operator:ops"
    client = Scripted()
    assert not run(ledger, client).work_left
    assert client.seen[0].brief == {"operator_note": "Use the filing."}
    assert set(statuses(ledger).values()) == {"committed"}


def test_a_retry_has_fresh_caps_and_its_note_outlives_reworks(ledger):
    seed(ledger, [assembly("all")])
    harsh = Scripted(lambda seen: verdict("FAIL", 1, ["No."]) if seen.is_review else None)
    run(ledger, harsh)
    ralph("review", "retry", "all", "--note", "Be brief.")
    assert run(ledger, harsh).calls_used == 8
    assert harsh.seen[-2].brief["operator_note"] == "Be brief."


def test_a_job_behind_two_parked_ones_waits_for_both(ledger):
    seed(ledger, [section("a"), section("b"), assembly("all", ["a", "b"])])
    run(ledger, Scripted(lambda _: "{}"))
    assert ralph("review", "retry", "a").json["released"] == []
    assert '"b"' in ralph("review", "retry", "all", expect=2).err
    assert ralph("review", "retry", "b").json["released"] == [3]


def test_a_job_seeded_behind_a_parked_one_is_parked_at_once(ledger, parked):
    seed(ledger, [section("late", ["top"])])
    assert show(ledger, "late").reason == "dependency_failed"


def test_a_revision_goes_to_the_critic_even_for_an_ungated_kind(ledger, parked):
    ralph("review", "revise", "bad", "--result", correction(statement="By hand."))
    assert statuses(ledger)["bad"] == "awaiting_review"
    assert [record["ref"] for record in results(ledger)] == ["ok"]
    client = Scripted()
    run(ledger, client)
    assert client.seen[0].is_review and "By hand." in client.seen[0].request.user
    assert show(ledger, "bad").reviewed and set(statuses(ledger).values()) == {"committed"}


def test_a_revision_that_the_critic_refuses_is_parked_again(ledger, parked):
    ralph("review", "revise", "bad", "--result", correction())
    summary = run(ledger, Scripted(lambda _: verdict("FAIL", 0.9, ["Unsupported."])))
    assert summary.calls_used == 1 and show(ledger, "bad").reason == "revision_rejected"
    assert statuses(ledger)["top"] == "needs_human"


def test_a_revision_may_be_the_bare_result(ledger, parked):
    bare = json.loads(Path(correction()).read_text())["RESULT"]
    Path("bare.json").write_text(json.dumps(bare), encoding="utf-8-sig")
    ralph("review", "revise", "bad", "--result", "bare.json")
    assert show(ledger, "bad").result == bare


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["revise", "bad", "--result", "fix.json"], "not in an excerpt"),
        (["revise", "mid", "--result", "fix.json"], "until job 2"),
        (["revise", "ok", "--result", "fix.json"], "is committed"),
        (["retry", "bad", "ok"], "is committed"),
        (["retry", "nobody"], "no job has"),
        (["retry", "--reason", "boredom"], "no reason"),
        (["retry"], "name the jobs"),
        (["retry", "bad", "--note", "ghp_" + "a" * 30], "credential"),
    ],
)
def test_a_bad_decision_changes_nothing(ledger, parked, arguments, words):
    correction(quote="a passage that nobody wrote")
    before = audit(ledger)
    assert words in ralph("review", *arguments, expect=2).err
    assert audit(ledger) == before


def test_withdrawing_a_result_lists_what_rests_on_it_and_parks_what_waits(ledger):
    seed(ledger, [section("a"), assembly("mid", ["a"]), assembly("top", ["mid"])])
    run(ledger, Scripted())
    seed(ledger, [assembly("late", ["a"])])
    withdrawn = ralph("review", "withdraw", "a", "--note", "Retracted.").json
    assert withdrawn == {"job_id": 1, "parked": [4], "resting_on_it": [2, 3]}
    with pytest.warns(UserWarning, match="mid rests on withdrawn a"):
        assert [record["ref"] for record in results(ledger)] == ["mid", "top"]
    assert show(ledger, "a").explanation == "Retracted."


@pytest.mark.parametrize("target", ["a", "all"])
@pytest.mark.parametrize("during_review", [False, True])
def test_a_call_in_flight_cannot_commit_what_was_withdrawn_meanwhile(ledger, target, during_review):
    seed(ledger, [section("a"), assembly("all", ["a"])])

    def interfere(seen):
        if seen.ref == "all" and seen.is_review is during_review:
            withdraw(ledger, target)

    run(ledger, Scripted(interfere))
    assert statuses(ledger)["all"] == ("withdrawn" if target == "all" else "needs_human")
    assert ralph("status").json["orphaned_reservations"]["calls"] == 0 and audit(ledger).clean


def test_a_retry_releases_a_chain_that_an_update_made_depend_on_a_newer_job(ledger):
    seed(ledger, [assembly("top"), assembly("mid")])
    seed(ledger, [assembly("top", ["mid"]), assembly("mid", ["bad"]), section("bad")], update=True)
    run(ledger, Scripted(lambda seen: "{}" if seen.ref == "bad" else None))
    ralph("review", "retry", "--all")
    assert not run(ledger, Scripted()).work_left
