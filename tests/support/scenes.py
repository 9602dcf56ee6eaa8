"""What the manual's examples presume to be there. Each function sets a scene for a `Reader`."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from ralph.application import CallFailed, Failure, Ledger, run, seed

from . import loops
from .campaigns import Scripted, assembly, section, source, verdict
from .commands import ralph, write_manifest
from .needs import ROOT
from .repositories import Repository

GOLDEN = ROOT / "tests/golden/format-1"


def manifest(reader):
    write_manifest([section("acme")])
    Path("acme.json").write_text(json.dumps(section("acme-ltd")["payload"]))


def seeded(reader):
    manifest(reader)
    ralph("seed", "jobs.json")


def vendors(reader):
    os.chdir("examples/vendors")
    manifest(reader)


def a_refused_vendor(reader):
    reader.model.refuses.append("Norrow Packaging")
    reader.exits["ralph run"] = 3


def campaign(reader):
    """Enough jobs and events for the numbers in the examples. Two jobs are parked."""

    def script(seen):
        if seen.ref == "acme-long":
            return CallFailed(Failure.INPUT_TOO_LARGE, "too long", unbilled=True)
        return (
            verdict("FAIL", 0.9, ["Thin."]) if seen.is_review and seen.ref == "acme-who" else None
        )

    jobs = [section("acme", evidence=[source("annual-report")]), section("acme-long")]
    jobs += [assembly("acme-who"), assembly("acme-dossier", ["acme"])]
    with Ledger() as ledger:
        seed(ledger, [*jobs, *(section(f"other-{n}") for n in range(9))])
        run(ledger, Scripted(script))


def evidence(reader):
    """A campaign, and all that is kept of one."""
    campaign(reader)
    Path("ledger.vkey").write_text(ralph("key", "show").out)
    ralph("export", "--out", "results.jsonl")
    ralph("anchor", "--to", "anchors")
    ralph("backup", "--out", "backup.db")


def trust_file(reader):
    Path("trust.toml").write_text(f'keys = ["{ralph("key", "show").json["vkey"]}"]')


def folders(reader):
    Path("~/.config/fish/completions").expanduser().mkdir(parents=True)
    Path("backups").mkdir()
    reader.swaps |= {"/backups/": "backups/", "/mnt/write-once/": "backups/"}


def lose_the_ledger():
    for file in Path().glob("ralph.db*"):
        file.unlink()


def move_to_another_machine():
    lose_the_ledger()
    shutil.rmtree(os.environ["RALPH_HOME"])


def losses(reader):
    reader.before["ralph restore"] = lose_the_ledger
    for backup in ("backup.db", "/backups/ralph.db"):
        reader.before[f"ralph restore {backup} --key"] = move_to_another_machine
    reader.swaps["/backups/ralph.db"] = "backup.db"


def repository(reader):
    """A failing test, and a `claude` that is a script: it mends the code, and passes it."""
    plans = {f".oh-my-pi/plans/plan-{slug}.md": "# Plan\n" for slug in ("auth", "SLUG")}
    made = Repository.create(reader.root / "repository")
    made.write(plans)
    os.chdir(made.root)
    passed = loops.verdict(criterion=None, NG_1=None, TESTS_1=None)
    reader.install("pytest", loops.CHECK)
    reader.install(
        "claude",
        f"""cat >/dev/null
        if [ -e ../no-credit ]; then {loops.claude_result(0, is_error=True, api_error_status=402)}
        else {loops.FIX}; {loops.claude_result(0.01, structured_output=passed)}; fi""",
    )


def start_loop(expect=0):
    ralph("loop", "Fix add()", "--agent", "claude", "--check", "pytest -q", expect=expect)
    return ralph("status").json["loop"]["id"]


def finished_loop(reader):
    """In the ledger of the current folder, to which it returns."""
    here = Path.cwd()
    os.environ["RALPH_DB"] = str(here / os.environ.get("RALPH_DB", "ralph.db"))
    os.environ["RALPH_HOME"] = str(here / os.environ["RALPH_HOME"])
    repository(reader)
    loop = start_loop()
    reader.swaps |= {"--loop e23bb0b9950e": f"--loop {loop}", "--loop ID": f"--loop {loop}"}
    os.chdir(here)


def halted_loops(reader):
    def halt():
        (reader.root / "no-credit").touch()
        reader.swaps["<id>"] = start_loop(expect=4)
        (reader.root / "no-credit").unlink()

    reader.before |= {"ralph loop --resume": halt, "ralph cancel": halt}


def original_database(reader):
    with closing(sqlite3.connect("dispatch.db")) as old, old:
        old.execute("CREATE TABLE events (id INTEGER PRIMARY KEY, job_id, event, detail, created)")
        old.execute(
            "CREATE TABLE jobs (id INTEGER PRIMARY KEY, kind, tier, payload, status, attempts,"
            " confidence, result, parent_id, updated)"
        )
        old.execute(
            "INSERT INTO jobs (kind, tier, payload, status, result) VALUES (?, ?, ?, 'done', '{}')",
            ("dossier_section", "T1_extract", json.dumps(section("acme")["payload"])),
        )


def lenient_critic(reader):
    """The stand-in passes everything, and so misses the bar."""
    reader.exits["ralph calibrate"] = 1
