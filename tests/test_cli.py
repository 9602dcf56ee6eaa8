"""What scripts and people rely on in every command."""

import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import click
import pytest

from ralph.application import InputError, run, seed
from ralph.cli import commands
from ralph.cli.main import SECTIONS
from support.campaigns import Scripted, answering, assembly, section
from support.commands import RALPH, in_terminal, ralph, start, write_manifest
from support.manual import every_command
from support.model_server import ModelServer
from support.needs import shared

HOSTILE = "[bold red]x[/] :smile: \x1b]0;owned\x07\x1b[2J\x9b2J \u202e"


@pytest.fixture
def finished(ledger):
    seed(ledger, [section("a"), assembly("all", ["a"]), section("7")])
    run(ledger, Scripted(lambda seen: "{}" if seen.ref == "7" else None))
    ledger.close()


@pytest.mark.parametrize("words", [words for words, _ in every_command()], ids=" ".join)
def test_every_command_has_help_with_an_example(words):
    shown = ralph(*words, "--help").out
    assert "Example:" in shown and not re.search(r"\w\.\.\.$", shown, re.MULTILINE)


def test_help_lists_every_command_in_its_group():
    families = (
        import_module(f"ralph.cli.commands.{m.name}") for m in iter_modules(commands.__path__)
    )
    defined = {v for f in families for v in vars(f).values() if isinstance(v, click.Command)}
    nested = {sub for each in defined for sub in getattr(each, "commands", {}).values()}
    written = {command.name for command in defined - nested}
    assert {name for names in SECTIONS.values() for name in names} == written
    assert "status" in ralph("stauts", expect=2).err
    assert re.search(r"Prove:\n +audit ", ralph("--help").out)


@pytest.mark.parametrize(
    "command",
    [
        "status",
        "jobs",
        "show 1",
        "events",
        "metrics",
        "audit",
        "checkpoint",
        "key show",
        "export",
        "run --provider openai",
        "stop",
        "resume",
        "budget --max-calls 1",
        "review retry 1",
    ],
)
def test_a_mistyped_path_is_an_error_and_never_a_new_ledger(command, tmp_path):
    assert "typo.db does not exist" in ralph("--db", "typo.db", *command.split(), expect=2).err
    assert list(tmp_path.iterdir()) == []


def test_the_ledger_is_found_by_flag_then_environment_then_file_then_git(monkeypatch):
    def found(*options):
        return Path(ralph("init", *options).json["ledger"]).relative_to(top)

    top = Path.cwd()
    assert found() == Path("ralph.db")
    subprocess.run(["git", "init", "-q"], check=True)
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    assert found() == Path(".git/ralph/ledger.db")
    (top / "ralph.toml").write_text('db = "data/file.db"')
    assert found() == Path("data/file.db")
    monkeypatch.setenv("RALPH_DB", "env.db")
    assert found() == Path("sub/env.db")
    assert found("--db", "flag.db") == Path("sub/flag.db")


def test_creating_a_ledger_says_where_it_and_its_key_are():
    said = ralph("seed", write_manifest([section("a")])).err
    assert Path(re.search(r"private key is (.*)", said)[1]).is_file() and "ralph.db" in said
    assert ralph("seed", "--manifest", "jobs.json").err == ""


def keys_of(document):
    if isinstance(document, list):
        return keys_of(document[0])
    nested = {k: v for k, v in document.items() if isinstance(v, dict | list) and v}
    return set(document) | {f"{k}.{inner}" for k, v in nested.items() for inner in keys_of(v)}


@pytest.mark.parametrize("command", ["status", "metrics"])
def test_the_originals_json_keys_hold(finished, command):
    original = json.loads(shared(f"samples/original-dispatch/{command}.json").read_text())
    counts_that_differ = {"job_statuses.pending", "job_statuses.superseded"}
    missing = keys_of(original) - keys_of(ralph(command).json) - counts_that_differ
    assert {key for key in missing if ".outcomes." not in key} == set()


def test_events_are_listed_newest_first_and_raw_ones_oldest_first(finished):
    listed, raw = ralph("events", "--limit", 3).json, ralph("events", "--raw").lines
    assert [event["seq"] for event in raw] == list(range(len(raw)))
    assert [event["id"] for event in listed] == [event["seq"] for event in raw[:-4:-1]]
    assert listed[0]["row_hash"] == ralph("status").json["event_log"]["chain_head"]
    assert listed[0]["prev_hash"] == listed[1]["row_hash"]
    story = [event["event"] for event in ralph("events", "--job-id", "a").json][::-1]
    assert story == [
        "job.enqueued",
        "job.claimed",
        "call.reserved",
        "call.finished",
        "job.committed",
    ]


def test_jobs_can_be_filtered_and_paged(finished):
    assert [job["ref"] for job in ralph("jobs", "--status", "committed").json] == ["a", "all"]
    assert [job["id"] for job in ralph("jobs", "--after", 1, "--limit", 1).json] == [2]
    assert ralph("jobs", "--after", 10**30, "--limit", 10**30).json == []


def test_a_ref_that_is_also_another_jobs_id_is_never_guessed(ledger):
    seed(ledger, [section("2"), section("b"), section("3")])
    assert "id:2 or ref:2" in ralph("show", "2", expect=2).err
    assert [ralph("show", name).json["id"] for name in ("id:2", "ref:2", "3")] == [2, 1, 3]
    for nobody in ("9" * 40, "\udcff", "²"):
        assert "no job has" in ralph("show", nobody, expect=2).err


def test_enqueue_takes_the_originals_flags():
    options = ["--kind", "scout", "--payload", '{"task": "t"}', "--idempotency-key", "k"]
    assert ralph("enqueue", *options).json == ralph("enqueue", *options).json == {"job_id": 1}
    Path("p.json").write_text('{"task": "u"}')
    ralph("enqueue", "--kind=scout", "--payload-file=p.json", "--depends-on=1", "--depends-on=1")
    assert ralph("show", 2).json["depends_on"] == [1]
    assert "no job has" in ralph("enqueue", *options[:4], "--depends-on=9", expect=2).err
    assert "column 2" in ralph("enqueue", "--kind=scout", "--payload={", expect=2).err


@pytest.mark.parametrize(
    "option",
    [
        "--concurrency=0",
        "--timeout=0",
        "--timeout=nan",
        "--max-calls=-1",
        "--max-usd=nan",
        "--max-usd=1e99",
        "--max-wall-seconds=inf",
        "--base-url=ftp://x",
        f"--max-calls={10**30}",
    ],
)
def test_a_bad_run_option_is_refused_and_nothing_is_recorded(finished, option):
    before = ralph("checkpoint").out
    options = ["--provider=openai", "--model=m", "--base-url=http://127.0.0.1:1", option]
    assert ralph("run", *options, expect=2).err.startswith("error: ")
    assert ralph("checkpoint").out == before


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("run --max-wall-seconds 0", "--max-wall-seconds"),
        ("budget --max-usd ten", "--max-usd"),
        ("calibrate --limit 0", "--limit"),
        ("anchor --tsa nowhere", "--tsa"),
    ],
)
def test_an_error_names_the_flag_that_was_typed(finished, command, flag):
    assert ralph(*command.split(), expect=2).err.startswith(f"error: {flag} should")


def test_the_same_error_names_the_keyword_in_python(finished, ledger):
    with pytest.raises(InputError, match=r"^max_wall_seconds should"):
        run(ledger, max_wall_seconds=0)


def test_model_text_stays_text_in_a_terminal():
    ralph("seed", write_manifest([section("[red]a[/red]", task=HOSTILE), section("b")]))
    script = answering(lambda seen: HOSTILE if seen.ref == "b" else seen.good(statement=HOSTILE))
    with ModelServer(script) as server:
        provider = ["--provider=openai", "--base-url", server.url, "--model=m"]
        screens = [in_terminal("run", *provider, "--verbose")]
    reads = [
        "show 1",
        "show b",
        "show 1 --json",
        "jobs",
        "events",
        "export",
        "status",
        "metrics",
    ]
    screens += [in_terminal(*command.split()) for command in reads]
    for screen in screens:
        assert "Traceback" not in screen
        assert not re.search("\x1b\\]|\x07|\x1b\\[2J|\x9b", screen)
    assert "[bold red]x[/] :smile: \\x1b]0;owned" in screens[1] and "not reviewed" in screens[1]
    assert "[red]a[/red]" in screens[0] and "1 committed" in screens[0]


def test_a_closed_pipe_gives_no_traceback(ledger):
    seed(ledger, [section(f"s{n}") for n in range(1000)])
    with start("events", "--raw") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == ""


@pytest.mark.parametrize("command", ["--help", "status", "jobs", "show a", "events", "metrics"])
def test_quick_reads_import_nothing_heavy(finished, command):
    line = [sys.executable, "-X", "importtime", RALPH, *command.split()]
    imports = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert not re.search(
        r"\| +(pydantic|msgspec|httpx|eventsourcing|rich|asyncio)$", imports, re.MULTILINE
    )


def test_the_demo_shows_an_escalation_a_rework_an_assembly_and_a_parked_job(tmp_path):
    demo = ralph("demo").json
    assert demo["audit"]["clean"] and not (tmp_path / "ralph-home").exists()
    ends = {(job["kind"], job["status"], job["tier"]) for job in demo["jobs"]}
    assert ends >= {
        ("dossier_section", "committed", "T2_synth"),
        ("dossier_assemble", "superseded", "T2_synth"),
        ("dossier_assemble", "committed", "T2_synth"),
        ("dossier_section", "needs_human", "T2_synth"),
    }


def test_the_demo_runs_any_manifest_and_never_reuses_a_folder():
    manifest = shared("samples/original-dispatch/manifest.json")
    assert ralph("demo", manifest, "--out", "trial").json["audit"]["clean"]
    assert "in use" in ralph("demo", "--out", "trial", expect=2).err
