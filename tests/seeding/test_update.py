import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.application import InputError, Ledger, audit, run, seed
from ralph.application.dispatch import cases
from ralph.domain.dispatch.calls import Rejected
from ralph.domain.dispatch.events import JobEnqueued, JobRowSet, JobSuperseded
from ralph.domain.dispatch.terms import Cause, Tier
from ralph.domain.ledger.violations import IllegalEvent
from support.campaigns import Scripted, assembly, section, source
from support.commands import ralph, write_manifest
from support.model_server import ModelServer
from support.sheets import campaign_of, seed_sheet, stored, write, write_note, write_pages


def statuses(ledger):
    campaign = campaign_of(ledger)
    return {ref: campaign.newest(root).status for ref, root in campaign.root_by_ref.items()}


def test_twenty_changed_sources_of_300_cost_those_twenty_and_their_dependent(ledger):
    vendors = [f"Vendor {number}" for number in range(300)]
    write("vendors.csv", "\n".join(["Vendor", *vendors]))
    write_pages(*vendors)
    seed_sheet()
    summary = {"kind": "note", "payload": {"task": "Sum up"}}
    summaries = [summary | {"ref": f"on {v}", "depends_on": [v]} for v in (vendors[0], vendors[99])]
    ralph("seed", write_manifest(summaries))
    ralph("budget", "--max-calls", 1000)
    with ModelServer(write_note) as server:
        options = ("--provider", "openai", "--base-url", server.url, "--model", "m")
        assert ralph("run", *options, "--max-calls", 1000).json["calls_used"] == 604
        for vendor in vendors[:20]:
            write(f"pages/{vendor}/about.txt", f"{vendor} went into administration in May.")
        assert "--update" in seed_sheet(expect=2).err
        assert seed_sheet("--update", "--dry-run").json["estimate"]["best_calls"] == 42
        updated = seed_sheet("--update").json
        assert [updated[k] for k in ("updated", "dependents_updated", "unchanged")] == [20, 1, 280]
        assert ralph("status").json["status_counts"]["committed"] == 281
        assert ralph("export").out.count("Vendor 0 was founded") == 0
        assert ralph("run", *options).json["calls_used"] == 42
    assert "administration" in stored(ledger, "on Vendor 0", "result")["RESULT"]["markdown"]
    assert seed_sheet("--update").json["unchanged"] == 300
    assert ralph("audit").json["clean"]


def test_a_column_that_the_task_does_not_use_changes_only_the_row(ledger):
    write_pages("a", "b")
    write("vendors.csv", "Vendor,Spend\na,1\nb,2\n")
    seed_sheet()
    write("vendors.csv", "Vendor,Spend\nb,2\na,9\n")
    seeded = seed_sheet("--update").json
    assert (seeded["jobs"], seeded["updated"], seeded["rows_updated"]) == ({"a": 1, "b": 2}, 0, 1)
    ralph("review", "withdraw", "a")
    ralph("review", "retry", "a")
    assert stored(ledger, "a", "row") == [["Vendor", "a"], ["Spend", "9"]]


def test_a_job_may_come_to_depend_on_a_newer_one(ledger):
    seed(ledger, [section("a"), assembly("all", ["a"])])
    run(ledger, Scripted())
    seed(ledger, [section("a"), section("b"), assembly("all", ["a", "b"])], update=True)
    run(ledger, client := Scripted())
    assert [seen.ref for seen in client.seen] == ["b", "all", "all"]
    assert [up["ref"] for up in client.seen[1].message["dependency_results"]] == ["a", "b"]


def test_a_circle_through_the_ledger_is_refused(ledger):
    seed(ledger, [section("a"), section("b", ["a"])])
    with pytest.raises(InputError, match=r"circle: (a -> b -> a|b -> a -> b)"):
        seed(ledger, [section("a", ["b"])], update=True)


def test_an_update_revives_parked_work_but_not_a_dependent_that_was_withdrawn(ledger):
    seed(ledger, [section("a"), section("b", ["a"]), section("c", ["a"]), section("d", ["c"])])
    run(ledger, Scripted(lambda seen: "not JSON"))
    ralph("review", "withdraw", "c")
    seed(ledger, [section("a", better=True)], update=True)
    run(ledger, Scripted())
    assert [*statuses(ledger).values()] == ["committed", "committed", "withdrawn", "needs_human"]


@pytest.mark.parametrize("during_review", [False, True])
def test_a_call_in_flight_is_recorded_but_does_not_speak_for_an_updated_job(ledger, during_review):
    newer = assembly("a", evidence=[source("newer")])

    def update_meanwhile(seen):
        if seen.is_review == during_review and seen.payload != newer["payload"]:
            with Ledger(ledger.path) as other:
                seed(other, [newer], update=True)

    seed(ledger, [assembly("a")])
    summary = run(ledger, Scripted(update_meanwhile))
    assert summary.status_counts == {"committed": 1, "superseded": 1}
    assert summary.calls_used == 3 + during_review
    assert "newer" in stored(ledger, "a", "result")["RESULT"]["claims"][0]["quote"]
    assert not campaign_of(ledger).calls
    assert audit(ledger).clean


@pytest.mark.parametrize("flags", [(), ("--update",)])
def test_seeding_again_does_not_bring_redacted_text_back(flags):
    jobs = [section("up"), section("gone", ["up"], private="MARKER-OF-ERASED-TEXT")]
    ralph("seed", write_manifest(jobs))
    ralph("redact", "gone", "--reason", "asked to", "--yes")
    jobs[0] = section("up", changed=True) if flags else jobs[0]
    ran = ralph("seed", write_manifest([*jobs, section("new")]), *flags)
    assert (ran.json["redacted"], ran.json["added"]) == (["gone"], 1)
    assert 'job "gone" was redacted' in ran.err
    assert not any(b"MARKER-OF" in file.read_bytes() for file in Path().glob("ralph.db*"))
    with Ledger() as ledger:
        assert run(ledger, Scripted()).status_counts["committed"] == 2
        assert audit(ledger).clean
    ralph("export", "--out", "notes.csv")


def test_a_redacted_row_is_not_stored_again():
    write_pages("a", "b")
    write("vendors.csv", "Vendor,Contact\na,MARKER-OF-ERASED-TEXT\nb,\n")
    seed_sheet()
    ralph("redact", "a", "--reason", "asked to", "--yes")
    assert seed_sheet("--update").json["redacted"] == ["a"]
    ralph("export", "--out", "notes.csv")
    assert not any(b"MARKER-OF" in f.read_bytes() for f in Path().glob("[rn]*.*") if f.is_file())


@st.composite
def manifests(draw):
    refs = draw(st.permutations("abcde"))
    return [
        section(ref, [up for up in refs[:index] if draw(st.booleans())], v=draw(st.booleans()))
        for index, ref in enumerate(refs[: draw(st.integers(2, 5))])
    ]


@settings(max_examples=12)
@given(st.lists(manifests(), min_size=2, max_size=3))
def test_after_any_updates_the_ledger_matches_the_last_manifest(tmp_path_factory, versions):
    with Ledger(tmp_path_factory.mktemp("updates") / "ralph.db") as ledger:
        for jobs in versions:
            seed(ledger, jobs, update=True)
            assert not run(ledger, Scripted()).work_left
        campaign = campaign_of(ledger)
        for job in jobs:
            newest = campaign.named(job["ref"])
            assert stored(ledger, job["ref"]) == job["payload"]
            assert {up.ref for up in campaign.dependencies(newest)} == {*job["depends_on"]}
        for job in map(campaign.named, campaign.root_by_ref):
            assert all(up.result < job.result for up in campaign.dependencies(job))


def superseded(job, replacement, cause=Cause.UPDATE):
    return JobSuperseded(job=job, cause=cause, replacement=replacement)


def replacing(old, job, **fields):
    return JobEnqueued(job=job, kind="dossier_section", tier=Tier.T1, replaces=old, **fields)


@pytest.mark.parametrize(
    ("events", "why"),
    [
        ([superseded(1, 4)], "left a job that rests on this one"),
        ([superseded(2, 4), superseded(2, 5)], "cannot happen"),
        ([superseded(2, 4), superseded(1, 4)], "id is taken"),
        ([superseded(2, 4), superseded(1, 5), replacing(2, 4)], "not yet replaced"),
        ([superseded(2, 5), superseded(1, 4), replacing(1, 4, depends_on=(2,))], "not yet"),
        ([superseded(2, 4), replacing(2, 4, depends_on=(2,))], "not yet replaced"),
        ([superseded(3, 4, Cause.RETRY), replacing(3, 4).holding(b"{}")], "keeps its lineage's"),
        ([superseded(2, 4), JobRowSet(job=2).holding(b"[]")], "cannot happen"),
    ],
)
def test_the_fold_refuses_an_update_that_is_not_whole(ledger, events, why):
    seed(ledger, [section("a"), section("b", ["a"])])
    seed(ledger, [section("dropped")])
    ralph("review", "withdraw", "dropped")
    with pytest.raises(IllegalEvent, match=why), ledger.transaction() as transaction:
        transaction.append(*events)


def test_a_dependencys_payload_is_read_only_for_a_quote_that_is_nowhere_else(ledger):
    seed(ledger, [section("up"), assembly("all", ["up"])])
    run(ledger, Scripted())
    reply, read = stored(ledger, "all", "result"), []
    with ledger.transaction() as transaction:
        campaign = transaction.campaign
        up, job = campaign.named("up"), campaign.named("all")

        def content(seq):
            read.append(seq)
            return transaction.content(seq)

        def check(**claim):
            reply["RESULT"]["claims"][0].update(claim)
            cases.read_result(content, cases.grounds_of(campaign, job), json.dumps(reply))

        cases.render(content, campaign.jobs, job.kind, campaign.next_inputs(job), "")
        check(source_url=source("up")["url"], quote="The firm up was founded")
        assert up.payload not in read
        check(quote="40 people in Oslo")
        assert up.payload in read
        with pytest.raises(Rejected, match="is not in an excerpt"):
            check(quote="40 people in Bergen")


def test_deleted_rows_are_named_until_withdrawn_and_another_sheets_are_not():
    vendors = [f"V{number}" for number in range(13)]
    write_pages(*vendors, "Oslo")
    write("towns.csv", "Town\nOslo")
    ralph("seed", "towns.csv", "--task", "Describe {Town}", "--sources", "pages")
    write("vendors.csv", "\n".join(["Vendor", *vendors]))
    assert seed_sheet("--update").json["warnings"] == []
    write("vendors.csv", "Vendor\nV0")
    (warning,) = seed_sheet("--update").json["warnings"]
    assert '12 jobs: "V1", ' in warning and '"V10", and 2 more' in warning
    assert "ralph review withdraw" in warning
    ralph("review", "withdraw", "V1")
    write("vendors.csv", "Vendor,New column\nV0,x")
    assert '11 jobs: "V2", ' in seed_sheet("--update").json["warnings"][0]
