"""Nothing commits without its checks. These go through the command line and a loopback server."""

import json
from pathlib import Path

import pytest

from support.campaigns import Seen, answering, assembly, section, source, verdict
from support.commands import ralph, write_manifest
from support.model_server import ModelServer


@pytest.fixture(params=["openai"])
def campaign(request, monkeypatch):
    """Seed and run, check the audit, and return what the server saw."""
    monkeypatch.setenv("TEST_KEY", "a-key-for-loopback")

    def drive(jobs, script=None, expect=0):
        ralph("seed", write_manifest(jobs))
        with ModelServer(answering(script)) as server:
            provider = ["--provider", request.param, "--base-url", server.url, "--model", "m"]
            ralph("run", *provider, "--api-key-env", "TEST_KEY", expect=expect)
        assert ralph("audit").json["clean"]
        return [Seen(received) for received in server.requests]

    return drive


def shown(ref):
    return ralph("show", ref).json


def assert_parked(ref, reason):
    assert (shown(ref)["status"], shown(ref)["reason"]) == ("needs_human", reason)
    assert ref not in [record["ref"] for record in ralph("export").lines]


@pytest.mark.parametrize("campaign", ["openai", "anthropic"], indirect=True)
def test_a_campaign_commits_and_exports_through_either_protocol(campaign):
    seen = campaign([assembly("all", ["a", "b"]), section("a"), section("b")])
    assert [each.is_review for each in seen] == [False, False, False, True]
    records = {record["ref"]: record for record in ralph("export").lines}
    assert [records[ref]["reviewed"] for ref in ("a", "b", "all")] == [False, False, True]
    assert records["all"]["critic_review"]["VERDICT"] == "PASS"
    given = seen[2].message["dependency_results"]
    assert [each["result_hash"] for each in given] == [records[r]["result_hash"] for r in "ab"]


def test_an_invented_quote_with_a_real_url_never_commits(campaign):
    invented = "The firm has revenue of nine billion"
    seen = campaign([section("a"), assembly("all")], lambda s: s.good(quote=invented), expect=3)
    assert_parked("a", "quote_not_found")
    assert_parked("all", "quote_not_found")
    assert len(seen) == 6 and not any(each.is_review for each in seen)
    assert invented in seen[-1].brief["rejected_reply"]


@pytest.mark.parametrize(
    "answer",
    [
        verdict("CONDITIONAL_PASS", 0.0, critical=["The date is wrong."]),
        verdict("FAIL", 0.0, critical=["The date is wrong."]),
        verdict("PASS", 0.3),
        verdict("CONDITIONAL_PASS", 0.5, minor=["Thin."]),
    ],
)
def test_a_critical_issue_or_a_high_risk_never_commits(campaign, answer):
    seen = campaign([assembly("all")], lambda s: answer if s.is_review else None, expect=3)
    assert_parked("all", "rework_cap")
    assert len(seen) == 8
    assert ralph("status").json["status_counts"] == {"needs_human": 1, "superseded": 3}


@pytest.mark.parametrize(
    "answer", [verdict("PASS", 0.29), verdict("CONDITIONAL_PASS", 0.49, minor=["Thin."])]
)
def test_a_verdict_just_inside_the_thresholds_commits(campaign, answer):
    campaign([assembly("all")], lambda seen: answer if seen.is_review else None)
    assert shown("all")["status"] == "committed"


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("PASS", "invalid_json"),
        (verdict("pass"), "contract_broken"),
        (verdict(["PASS"]), "contract_broken"),
        (verdict("PASS", -0.1), "contract_broken"),
        (verdict("PASS", float("nan")), "invalid_json"),
        (verdict("PASS", 0.0, critical=["Wrong."]), "inconsistent_verdict"),
        (verdict("CONDITIONAL_PASS", 0.0), "inconsistent_verdict"),
        (verdict("FAIL", 0.9), "inconsistent_verdict"),
        ('{"VERDICT": "FAIL", ' + verdict()[1:], "invalid_json"),
    ],
)
def test_an_invalid_verdict_never_commits(campaign, answer, reason):
    seen = campaign([assembly("all")], lambda s: answer if s.is_review else None, expect=3)
    assert_parked("all", reason)
    assert [bool(each.brief) for each in seen if each.is_review] == [False, True, True]


def test_a_rework_keeps_its_dependencies_and_is_told_why(campaign):
    verdicts = [verdict("FAIL", 0.8, ["No headcount."], ["Wordy."]), verdict(), verdict()]
    jobs = [section("a"), assembly("all", ["a"]), assembly("top", ["all"])]
    seen = campaign(jobs, lambda s: verdicts.pop(0) if s.is_review else None)
    first, rework = (each for each in seen if each.ref == "all" and not each.is_review)
    assert rework.message["dependency_results"] == first.message["dependency_results"] != []
    assert first.brief == {}
    assert rework.brief["critical_issues"] == ["No headcount."]
    assert rework.brief["minor_issues"] == ["Wordy."]
    assert seen[-2].message["dependency_results"][0]["job_id"] == shown("all")["id"] == 4


def test_the_critic_sees_the_whole_case_but_not_the_workers_prompt_or_brief(campaign):
    answers = ["not JSON"]
    jobs = [section("a"), assembly("all", ["a"], exclusion_list=["Acme"])]
    seen = campaign(jobs, lambda s: answers.pop() if s.ref == "all" and answers else None)
    worker, critic = seen[-2:]
    assert worker.brief and not critic.brief
    assert critic.message["payload"] == jobs[1]["payload"]
    assert critic.message["dependency_results"] == worker.message["dependency_results"]
    assert critic.message["work_product"]["markdown"] == "Founded in 1999."
    assert worker.request.system not in critic.request.system + critic.request.user


def test_an_assembly_may_cite_its_dependencies_but_a_section_may_not(campaign):
    def cite_a(seen):
        return seen.good(source_url=source("a")["url"], quote="employs 40 people in Oslo")

    campaign([section("a"), assembly("all", ["a"]), section("later", ["a"])], cite_a, expect=3)
    assert shown("all")["status"] == "committed"
    assert_parked("later", "unknown_source")


def test_a_quote_may_be_carried_up_through_several_assemblies(campaign):
    jobs = [section("a"), assembly("mid", ["a"]), assembly("top", ["mid"])]
    campaign(jobs, lambda seen: seen.good(source_url=source("a")["url"], quote="founded in 1999"))
    assert shown("top")["status"] == "committed"


def test_low_confidence_escalates_and_then_parks_only_what_no_critic_would_see(campaign):
    def doubtful(seen):
        return None if seen.is_review else seen.good(confidence=0.7 if seen.ref == "ok" else 0.69)

    seen = campaign([section("ok"), section("a"), assembly("all")], doubtful, expect=3)
    assert (shown("ok")["status"], shown("ok")["tier"]) == ("committed", "T1_extract")
    assert_parked("a", "low_confidence")
    assert shown("a")["tier"] == "T2_synth" and shown("all")["status"] == "committed"
    assert "0.69" in [each for each in seen if each.ref == "a"][1].brief["low_confidence"]


def test_a_fenced_reply_with_a_think_block_costs_one_call_and_is_kept_raw(campaign):
    seen = campaign([section("a")], lambda s: f"<think>Hm.</think>\n```json\n{s.good()}\n```\n")
    assert len(seen) == 1 and shown("a")["last_reply"].startswith("<think>Hm.")
    assert "Hm." not in json.dumps(ralph("export").lines)


def test_parking_spreads_down_a_whole_chain_at_once(campaign):
    chain = [section("0"), *(section(str(n), [str(n - 1)]) for n in range(1, 1500))]
    assert len(campaign(chain, lambda _: "{}", expect=3)) == 3
    assert ralph("status").json["status_counts"] == {"needs_human": 1500}
    assert shown("ref:1499")["reason"] == "dependency_failed"


def test_a_gate_that_was_switched_on_stays_on_without_its_config_file(campaign):
    Path("ralph.toml").write_text("kinds.dossier_section.gated = true\npolicy.pass_risk = 0.05\n")
    ralph("init")
    Path("ralph.toml").unlink()
    campaign([section("a")], expect=3)
    assert_parked("a", "rework_cap")


def test_stricter_rules_do_not_make_earlier_history_fail_its_audit(campaign):
    campaign([section("a"), assembly("all")])
    Path("ralph.toml").write_text(
        "kinds.dossier_section.gated = true\n[policy]\npass_risk = 0.01\nconfidence_floor = 1\n"
    )
    campaign([section("b")], expect=3)
    assert [record["ref"] for record in ralph("export").lines] == ["a", "all"]
