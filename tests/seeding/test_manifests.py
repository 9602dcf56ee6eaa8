import json
from hashlib import sha256
from pathlib import Path

import pytest

from ralph.application import InputError, seed
from support.campaigns import assembly, section, source
from support.commands import ralph, write_manifest
from support.needs import ROOT, shared
from support.sheets import campaign_of, stored, write

KEY = "sk-ant-" + "a1B2" * 8


def problems(ledger, jobs, **options):
    with pytest.raises(InputError) as refused:
        seed(ledger, jobs, **options)
    return list(refused.value.problems)


def test_ids_follow_waves_and_then_the_order_of_the_file(ledger):
    jobs = [assembly("top", ["mid"]), section("mid", ["b"]), section("b"), section("a")]
    assert seed(ledger, jobs).jobs == {"b": 1, "a": 2, "mid": 3, "top": 4}


def test_seeding_again_writes_no_event():
    manifest = write_manifest([section("a"), assembly("all", ["a"])])
    first = ralph("seed", manifest).json
    events = ralph("events", "--raw").out
    again = ralph("seed", manifest).json
    assert (again["jobs"], again["added"], again["unchanged"]) == (first["jobs"], 0, 2)
    assert ralph("events", "--raw").out == events


def test_two_refs_with_one_key_and_content_are_one_job(ledger):
    twin = section("a") | {"idempotency_key": "k"}
    assert seed(ledger, [twin, twin | {"ref": "b"}]).jobs == {"a": 1, "b": 1}


@pytest.mark.parametrize("update", [False, True])
def test_one_key_cannot_mean_two_jobs_in_one_file(ledger, update):
    first = section("a") | {"idempotency_key": "k"}
    seed(ledger, [first])
    [problem] = problems(ledger, [first, section("b") | {"idempotency_key": "k"}], update=update)
    assert 'also names job "a", which has another payload' in problem


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_collision_seeds_nothing_and_points_to_update(ledger, dry_run):
    seed(ledger, [section("a")])
    [problem] = problems(ledger, [section("new"), section("a", more=1)], dry_run=dry_run)
    assert "already names job 1, which has another payload; `seed --update`" in problem
    assert len(campaign_of(ledger).jobs) == 1


def test_a_dry_run_estimates_and_creates_nothing():
    planned = ralph("seed", write_manifest([section("a"), assembly("b")]), "--dry-run").json
    assert planned["jobs"] == {"a": None, "b": None}
    assert (planned["estimate"]["best_calls"], planned["estimate"]["worst_calls"]) == (3, 27)
    assert not Path("ralph.db").exists()


def test_a_job_may_depend_on_one_seeded_earlier(ledger):
    seed(ledger, [section("a")])
    seed(ledger, [assembly("b", ["a"])])
    assert campaign_of(ledger).named("b").depends_on == (1,)


def test_every_fault_is_reported_at_once_with_its_job_and_field():
    jobs = [
        section("fine"),
        section("hash", evidence=[source("x") | {"sha256": "0" * 64}]),
        section("kind") | {"kind": "essay"},
        section("lost", ["nowhere", "nor here"]),
        section("behind a faulty one", ["hash"]),
        section("fine"),
        section("p", ["q"]),
        section("q", ["p"]),
        7,
    ]
    lines = ralph("seed", write_manifest(jobs), expect=2).err.splitlines()
    expected = [
        'job "hash": evidence[0].sha256 does not match',
        "job \"kind\": kind 'essay' is not one of",
        "jobs[8]: should be an object",
        'job "fine": the ref is used more than once',
        "goes round in a circle",
        "job \"lost\": depends_on names 'nowhere'",
        "job \"lost\": depends_on names 'nor here'",
    ]
    assert [part in line for part, line in zip(expected, lines, strict=True)] == [True] * 7
    assert not Path("ralph.db").exists()


@pytest.mark.parametrize(
    "job",
    [
        section("a", task=f"use {KEY}"),
        section("a", nested={"deep": [KEY]}),
        section("a", **{KEY: 1}),
        section("a", password=KEY[7:]),
        section("a") | {"ref": KEY},
        section("a") | {"kind": KEY},
        section("a") | {"idempotency_key": KEY},
        section("a", [KEY]),
    ],
)
def test_a_secret_is_refused_and_never_echoed(job):
    ran = ralph("seed", write_manifest([job]), expect=2)
    assert "credential" in ran.err
    assert KEY[7:] not in ran.out + ran.err


def test_what_the_original_wrongly_refused_is_accepted(ledger):
    evidence = source("x") | {
        "url": "https://x.invalid/risk-management-framework-for-third-party-vendors-2026",
        "sha256": sha256(source("x")["excerpt"].encode()).hexdigest().upper(),
    }
    assert seed(ledger, [section("Café Müller", evidence=[evidence])]).jobs == {"Café Müller": 1}
    assert stored(ledger, "Café Müller")["evidence"] == [evidence]


def test_a_manifest_of_the_original_dispatcher_seeds_unchanged(ledger):
    path = shared("samples/original-dispatch/manifest.json")
    jobs = json.loads(path.read_bytes())["jobs"]
    assert seed(ledger, path).added == len(jobs)
    assert [stored(ledger, job["ref"]) for job in jobs] == [job["payload"] for job in jobs]


def test_the_example_manifest_commits_in_the_demo():
    ralph("demo", ROOT / "examples/manifest.json", "--out", "demo")
    jobs = ralph("jobs", "--db", "demo/ledger.db", "--key", "demo/ledger.vkey").json
    assert [job["status"] for job in jobs] == ["committed"] * 3


def test_json_lines_give_the_same_jobs_as_json(ledger):
    jobs = [assembly("all", ["a"]), section("a", text="one\u2028line")]
    seed(ledger, jobs)
    lines = "\r\n\r\n".join(json.dumps(job, ensure_ascii=False) for job in jobs)
    assert seed(ledger, write("jobs.JSONL", f"\ufeff{lines}")).unchanged == 2


def test_every_bad_line_is_named(ledger):
    lines = [json.dumps(section("a")), "{oops", "", '{"kind": "note", "payload": {"task": "x"}}']
    first, second = problems(ledger, write("jobs.jsonl", "\n".join(lines)))
    assert first.startswith("jobs.jsonl: line 2: not one whole JSON object: column 2")
    assert second == "jobs.jsonl: line 4: ref is missing"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{"jobs": [1,]}', "comma"),
        ("a.json", '// mine\n{"jobs": []}', "no comments"),
        ("a.json", "{}\n{}", "is named .jsonl"),
        ("a.jsonl", "\n", "the file is empty"),
        ("a.jsonl", "[\n{}\n]", "one whole job on each line"),
        ("a.xlsx", "PK", "CSV UTF-8"),
    ],
)
def test_a_file_in_the_wrong_form_gets_one_message_with_the_cause(ledger, name, text, cause):
    [problem] = problems(ledger, write(name, text))
    assert cause in problem


def test_a_spreadsheets_options_are_refused_for_a_manifest(ledger):
    assert "are for a CSV file" in problems(ledger, [section("a")], kind="note")[0]
