"""What only a server has: roles, a catalogue, a password, and files that Ralph cannot open."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from ralph import application as api
from ralph.adapters.store.postgres import store as postgres
from ralph.application import Ledger, auditing
from support import loops
from support.campaigns import Scripted, assembly, section
from support.cluster import PASSWORD, Cluster, free_port, sql
from support.commands import ralph, start, wait_until, write_manifest
from support.needs import ROOT
from support.repositories import Repository

pytestmark = pytest.mark.interop


@pytest.fixture
def worked(shared_ledger):
    api.seed(shared_ledger, [section("a"), assembly("all", ["a"]), section("b", note="MARKER-7")])
    api.run(shared_ledger, Scripted())
    return shared_ledger


def rules():
    return {violation["rule"] for violation in ralph("audit", expect=1).json["violations"]}


def test_the_grants_in_the_docs_give_one_role_appends_and_the_other_reads(cluster):
    roles, grants = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/postgresql.md").read_text(), re.S)
    for statement in roles.replace("…", PASSWORD).splitlines():
        sql(cluster.url("postgres"), statement)
    owner, writer, reader = (
        cluster.url("campaign", f"ralph_{role}") for role in ("owner", "writer", "reader")
    )
    ralph("init", "--db", owner)
    sql(owner, grants)
    for rebuilder in (owner, cluster.url("campaign")):
        ralph("rebuild", "--db", rebuilder)

    with Ledger(writer) as ledger:
        api.seed(ledger, [section("a"), assembly("all", ["a"])])
        api.stop(ledger), api.resume(ledger)
        assert api.run(ledger, Scripted()).status_counts == {"committed": 2}
    for command in ("status", "audit", "replay", "report --out r.html", "backup --out b.db"):
        ralph("--db", reader, *command.split())

    before = ralph("checkpoint", "--db", reader).out
    refused = [(reader, "stop"), (reader, "budget --max-calls 9"), (writer, "rebuild")]
    for role, command in [*refused, (writer, "redact a --reason r --yes")]:
        assert "more rights" in ralph("--db", role, *command.split(), expect=4).err
    for change in ("DELETE FROM {}", "UPDATE {} SET seq = 0", "TRUNCATE {}", "DROP TABLE {}"):
        for table in ("events", "content"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                sql(writer, change.format(table))
    assert ralph("checkpoint", "--db", reader).out == before
    ralph("--db", owner, "redact", "a", "--reason", "r", "--yes")


SWALLOW = "RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"


@pytest.mark.parametrize(
    "statement",
    [
        "DROP TRIGGER events_guard ON events",
        "ALTER TABLE content DISABLE TRIGGER content_guard",
        f"CREATE OR REPLACE FUNCTION refuse() {SWALLOW}",
        f"CREATE FUNCTION public.swallow() {SWALLOW}; "
        "CREATE TRIGGER swallow BEFORE INSERT ON events "
        "FOR EACH ROW EXECUTE FUNCTION public.swallow()",
        "CREATE RULE swallow AS ON INSERT TO events DO INSTEAD NOTHING",
        "ALTER TABLE jobs ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY hide ON jobs USING (status <> 'needs_human')",
        "ALTER TABLE jobs SET SCHEMA public; CREATE VIEW jobs AS SELECT * FROM public.jobs",
        "CREATE TABLE public.more () INHERITS (jobs)",
        "ALTER TABLE events SET UNLOGGED",
        "ALTER TABLE content ADD COLUMN extra text",
        "ALTER TABLE jobs ALTER attempts TYPE text",
        "ALTER TABLE events ADD CHECK (topic <> 'job.parked')",
        "ALTER TABLE events DROP CONSTRAINT events_pkey",
        "DROP INDEX events_by_stream",
        "DROP TABLE jobs",
        'CREATE TABLE "odd; name" (id serial)',
        "CREATE FUNCTION unnest(bigint[]) RETURNS SETOF bigint LANGUAGE sql AS 'SELECT 1'",
    ],
)
def test_a_changed_schema_is_seen_and_rebuilt(worked, url, statement):
    sql(url, statement)
    assert "schema" in rules()
    for command in ("budget --max-calls 9", "backup --out b.db"):
        assert "does not verify" in ralph(*command.split(), expect=1).err
    assert ralph("rebuild").json["schema_repairs"]
    ralph("budget", "--max-calls", 9)
    assert ralph("audit").json["clean"]


@pytest.mark.parametrize("table", ["events", "content", "head"])
def test_a_missing_table_of_the_log_gives_violations_and_no_traceback(worked, url, table):
    sql(url, f"DROP TABLE {table}")
    assert rules() & {"schema", "storage"}
    ralph("rebuild", expect=1)


def test_an_index_that_hides_a_job_is_seen(worked, url):
    switch = "UPDATE pg_index SET indisready = {} WHERE indexrelid = 'jobs_by_ref'::regclass"
    sql(url, switch.format(False))
    sql(url, "WITH gone AS (DELETE FROM jobs WHERE id = 1 RETURNING *) INSERT INTO jobs TABLE gone")
    sql(url, switch.format(True))
    ralph("show", "a", expect=2)
    assert rules() == {"integrity"}
    ralph("rebuild")
    assert ralph("audit").json["clean"]


def test_a_redaction_leaves_the_text_in_no_file_of_the_database(worked, cluster, url, monkeypatch):
    def files_with_the_text():
        sql(url, "CHECKPOINT")
        [(oid,)] = sql(url, "SELECT oid FROM pg_database WHERE datname = current_database()")
        files = (cluster.data / "base" / str(oid)).iterdir()
        return [file for file in files if b"MARKER-7" in file.read_bytes()]

    sql(url, "ANALYZE")
    assert files_with_the_text()
    monkeypatch.setattr(postgres, "PATIENCE_WITH_READERS_MS", 10)
    redact = ("redact", "b", "--reason", "Asked to.", "--yes")
    with worked.store.snapshot():
        assert "run the same command again" in ralph(*redact, expect=4).err
    with psycopg.connect(url) as bystander:  # Its snapshot is older, and keeps nothing alive.
        bystander.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        ralph(*redact)
    assert files_with_the_text() == []
    assert ralph("audit").json["redacted"] > 0


def test_a_dump_is_a_copy_but_another_name_for_the_database_is_not(worked, cluster, url):
    ralph("--db", url.replace("127.0.0.1", "alias") + "?hostaddr=127.0.0.1", "stop")
    worked.close()
    copy = cluster.new_database(f"TEMPLATE {url.rpartition('/')[2]}")
    said = ralph("--db", copy, "resume", expect=1).err
    Path(re.search(r"is a copy of .* remove (\S+)", said)[1]).unlink()
    ralph("--db", copy, "resume")


def test_a_restore_is_told_how_to_take_over_the_anchor_folder_of_a_server(worked):
    ralph("anchor", "--to", "anchors")
    ralph("backup", "--out", "backup.db")
    ralph("restore", "backup.db", "--db", "moved.db")
    anchor = ("anchor", "--to", "anchors", "--db", "moved.db")
    Path(re.search(r"for good, remove (\S+)", ralph(*anchor, expect=None).err)[1]).unlink()
    ralph(*anchor)


def test_a_large_audit_shares_its_work_with_a_second_process(worked, monkeypatch):
    monkeypatch.setattr(auditing, "_EVENTS_WORTH_A_SECOND_CORE", 1)
    monkeypatch.setattr(auditing.second_core, "is_available", lambda: True)
    started, real = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda args, **o: started.append(args) or real(args, **o)
    )
    passes, examine = [], auditing._examine
    monkeypatch.setattr(auditing, "_examine", lambda *a: passes.append(1) or examine(*a))
    assert api.audit(worked).clean and passes == [1]
    assert len(started) == 1 and PASSWORD not in str(started)


COMMANDS = """
init
seed jobs.json
budget --max-calls 50
stop
resume
doctor
status
jobs
show a
events
metrics
replay
replay --job all
replay --loop
replay --source a
report --out report.html
checkpoint
key show
key rotate
anchor --to anchors
export --out results.jsonl
review withdraw all
redact a --reason request --yes
rebuild
backup --out backup.db
audit
"""


@pytest.mark.parametrize("where", ["userinfo", "query", "environment"])
def test_every_command_works_and_the_password_is_nowhere(worked, url, where, monkeypatch, tmp_path):
    bare = url.replace(f":{PASSWORD}", "")
    if where != "userinfo":
        monkeypatch.setenv("RALPH_DB", f"{bare}?password={PASSWORD}" if where == "query" else bare)
    if where == "environment":
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
    repo = Repository.create(tmp_path / "repo")
    repo.write(loops.BRIEF)
    monkeypatch.chdir(repo.root)
    spy = f"env >> {tmp_path}/environments"
    ran = [loops.loop(f"{spy}; {loops.FIX}", check=f"{spy}; {loops.CHECK}")]
    write_manifest([section("c")])
    ran += [ralph(*line.split(), expect=None) for line in COMMANDS.strip().split("\n")]
    failed = [each for each in ran if each.code and '"findings"' not in each.out]
    assert failed == [] and ran[-1].json["clean"]
    assert "RALPH_ROLE" in (tmp_path / "environments").read_text()
    assert PASSWORD not in str(ran)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert [file for file in files if PASSWORD.encode() in file.read_bytes()] == []


@pytest.mark.parametrize("on_server", [True, False])
def test_a_loop_from_python_withholds_the_ledgers_login_alone(
    url, on_server, monkeypatch, tmp_path
):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    repo = Repository.create(tmp_path / "repo")
    repo.write(loops.BRIEF)
    spy = {who: f"env >> {tmp_path}/{who}.env" for who in ("agent", "check", "git")}
    hook = repo.root / ".git/hooks/reference-transaction"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{spy['git']}\n")
    hook.chmod(0o755)
    before, meanwhile = dict(os.environ), []
    with Ledger(url if on_server else tmp_path / "file.db") as ledger:
        api.run_loop(
            ledger,
            "Fix it",
            agent_cmd=f"{spy['agent']}; {loops.FIX}",
            checks=[f"{spy['check']}; {loops.CHECK}"],
            folder=repo.root,
            on_progress=lambda _: meanwhile.append(dict(os.environ)),
        )
    assert meanwhile and all(each == before for each in meanwhile)
    for who in spy:
        lines = (tmp_path / f"{who}.env").read_text().splitlines()
        leaked = {line.partition("=")[0] for line in lines if PASSWORD in line}
        assert leaked == (set() if on_server or who == "git" else {"PGPASSWORD"})


def test_an_agent_works_on_while_the_server_restarts(monkeypatch, tmp_path):
    repo = Repository.create(tmp_path / "repo")
    repo.write(loops.BRIEF)
    monkeypatch.chdir(repo.root)
    agent = f"touch ../started; until [ -e ../back ]; do sleep 0.05; done; {loops.FIX}"
    with Cluster() as own, start("--db", own.new_database(), *loops.arguments(agent)) as loop:
        wait_until((tmp_path / "started").exists)
        own.crash()
        time.sleep(1.5)  # Long enough for the loop to ask whether it was cancelled.
        own.start()
        (tmp_path / "back").touch()
        _, said = loop.communicate(timeout=60)
    assert loop.returncode == 0, said


def test_an_import_fills_an_empty_database(url):
    with closing(sqlite3.connect("old.db")) as old, old:
        old.execute("CREATE TABLE events (id INTEGER PRIMARY KEY, job_id, event, detail, created)")
        columns = "kind, tier, payload, status, attempts, confidence, result, parent_id, updated"
        old.execute(f"CREATE TABLE jobs (id INTEGER PRIMARY KEY, {columns})")
        job = ("dossier_section", "T1_extract", json.dumps(section("a")["payload"]), "pending")
        old.execute("INSERT INTO jobs (kind, tier, payload, status) VALUES (?, ?, ?, ?)", job)
    assert ralph("import", "old.db").json["jobs"] == 1
    assert "never overwrites" in ralph("import", "old.db", expect=2).err
    assert ralph("audit").json["clean"]


@pytest.mark.parametrize(
    ("template", "code"),
    [
        ("postgresql://admin:sesame@{server}/postgres", 4),
        ("postgresql://admin@{server}/postgres?password=sesame", 4),
        ("postgresql://admin:sesame@{closed}/postgres", 4),
        ("postgresql://admin:open@sesame@{server}/postgres", 2),
        ("postgresql://admin:open/sesame@{server}/postgres", 2),
        ("postgresql://admin:sesame%zz@{server}/postgres", 2),
        ("postgresql://admin@{server}/postgres?password=open&sesame=1", 2),
        ("postgresql://admin:sesame/postgres", 2),
        ("postgresql://admin:sesame@{server}", 2),
        ("postgresql+psycopg://admin:sesame@{server}/postgres", 2),
        ("POSTGRESQL://admin:sesame@{server}/postgres", 2),
        ("user=admin password=sesame", 2),
    ],
)
def test_no_error_repeats_a_password(cluster, template, code):
    bad = template.format(server=f"127.0.0.1:{cluster.port}", closed=f"127.0.0.1:{free_port()}")
    said = [ralph("--db", bad, "init", expect=code), ralph("--db", bad, "doctor", expect=None)]
    said += [
        ralph(*words, bad, expect=2) for words in (["restore"], ["import"], ["backup", "--out"])
    ]
    assert "sesame" not in str(said) + str([*Path().rglob("*")])


def test_a_ralph_toml_cannot_name_a_server(url, monkeypatch):
    monkeypatch.delenv("RALPH_DB")
    Path("ralph.toml").write_text(f'db = "{url}"')
    said = ralph("init", expect=2).err
    assert "cannot name a server" in said and PASSWORD not in said


def test_a_database_that_is_not_utf8_is_refused(cluster):
    latin = cluster.new_database("ENCODING LATIN1 TEMPLATE template0")
    assert "needs UTF8" in ralph("--db", latin, "init", expect=2).err


def test_psycopg_is_needed_only_for_a_url(url):
    script = "import sys; sys.modules['psycopg'] = None; from ralph.cli.main import main; main()"
    file, server = (
        subprocess.run([sys.executable, "-c", script, "--db", db, "init"], capture_output=True)
        for db in ("ralph.db", url)
    )
    assert (file.returncode, server.returncode) == (0, 2)
    assert b"pip install '.[postgres]'" in server.stderr
