"""Make format-1/ again, through the API: `PYTHONPATH=tests python -m golden.make`.

This is only for a format that has not been released. After that, the files are never made again:
a release that cannot read them is at fault. It needs git and openssl.
"""

import getpass
import json
import multiprocessing
import os
import re
import shutil
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from golden.answers import EXPORTS, QUESTIONS
from ralph import application as ralph
from support import loops
from support.anchors import Authority, Witness
from support.campaigns import Scripted, assembly, claim, job, section, source, verdict
from support.investigations import MODELS
from support.repositories import Repository

GOLDEN = Path(__file__).resolve().parent / "format-1"
# A loop and a folder anchor record where they were, so that is a place which names nobody.
SCRATCH = Path("/tmp/ralph-golden")

CONFIG = """
[tiers.all]
price = { input = 3, output = 15 }

[kinds.founding]
prompt = "founding.md"
schema = "founding.schema.json"
gated = false
"""
SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("source_url", "quote")},
    "required": ["source_url", "quote"],
}
ORIGINAL = """
CREATE TABLE jobs (id INTEGER PRIMARY KEY, kind TEXT, tier TEXT, payload TEXT, status TEXT);
CREATE TABLE events (id INTEGER PRIMARY KEY, job_id INTEGER, event TEXT, detail TEXT, created REAL);
"""


def model():
    """Each ref takes a way of its own through the rules."""
    asked = set()

    def script(seen):
        is_first = (seen.ref, seen.is_review) not in asked
        asked.add((seen.ref, seen.is_review))
        if seen.is_review:
            if seen.ref == "refused" and "corrected" not in seen.request.user:
                return verdict("FAIL", 0.9, ["The year is not explained."])
            if seen.ref == "dossier" and is_first:
                return verdict("FAIL", 0.8, ["It leaves out where the firm is."])
            return (
                verdict("CONDITIONAL_PASS", 0.1, minor=["Terse."]) if seen.ref == "Søren" else None
            )
        if seen.ref == "doubtful" and "Look again" not in seen.request.user:
            return seen.good(confidence=0.2)
        first_replies = {
            "who": ralph.CallFailed(ralph.Failure.RATE_LIMITED, "slow down", retry_after=0),
            "where": "not JSON",
            "dossier": "not JSON",
        }
        if is_first and seen.ref in first_replies:
            return first_replies[seen.ref]
        if seen.ref == "dossier":
            return seen.good(source_url=source("who")["url"], quote=source("who")["excerpt"])
        return other_kinds(seen)

    return Scripted(script)


def other_kinds(seen):
    cited = claim(seen.payload["evidence"][0])
    results = {
        "founding": {"source_url": cited["source_url"], "quote": cited["quote"]},
        "note": {"markdown": "Founded in **1999**.", "claims": [cited], "not_disclosed": []},
    }
    result = results.get(seen.request.kind)
    return result and json.dumps({"RESULT": result, "CONFIDENCE": 0.9})


class Crash:
    def complete(self, request):
        os._exit(0)


def run(client, db="first.db"):
    with ralph.Ledger(db) as ledger:
        ralph.run(ledger, client, model=MODELS, concurrency=1)


def begin(ledger):
    with closing(sqlite3.connect("original.db")) as old, old:
        old.executescript(ORIGINAL)
        row = "dossier_section", "T1_extract", json.dumps(section("old")["payload"]), "committed"
        old.execute("INSERT INTO jobs VALUES (1, ?, ?, ?, ?)", row)
    ralph.import_original(ledger, "original.db")
    ralph.set_budget(ledger, max_calls=200, max_usd="5")
    sections = map(section, ("who", "where", "doubtful", "private"))
    built_on = [assembly("dossier", ["who", "where"]), assembly("stranded", ["doubtful"])]
    ralph.seed(ledger, [*sections, *built_on, assembly("refused"), job("year", "founding")])
    Path("vendors.csv").write_text("Vendor,Margin\nSøren,-4.5\n")
    Path("pages/Søren").mkdir(parents=True)
    Path("pages/Søren/about.txt").write_text(source("Søren")["excerpt"])
    ralph.seed(ledger, "vendors.csv", task="Describe {Vendor}", sources="pages")
    ralph.stop(ledger)
    ralph.resume(ledger)


def dispatch(ledger):
    crashing = multiprocessing.get_context("spawn").Process(target=run, args=(Crash(),))
    crashing.start()
    crashing.join()
    client = model()
    run(client)
    ralph.retry(ledger, ["doubtful"], note="Look again.")
    claims = [claim(source("refused"))]
    revision = {"markdown": "A corrected note.", "claims": claims, "viability_score": 50}
    ralph.revise(ledger, "refused", revision, note="By hand.")
    run(client)
    ralph.withdraw(ledger, "where", note="The page was out of date.")
    ralph.redact(ledger, "private", reason="request 41")


def loop(ledger):
    def start(name, agent, **options):
        root = Repository.create(SCRATCH / name).root
        Repository(root).write(loops.BRIEF)
        agents = {"agent_cmd": agent, "verifier_cmd": loops.PASSES}
        brief = {"checks": [loops.CHECK], "plan": root / loops.PLAN}
        ralph.run_loop(ledger, "Fix add()", folder=root, **agents, **brief, **options)
        return root

    start("complete", loops.ONLY_THE_FIXER_FIXES)
    start("failed", "echo '# no fix' >> calc.py", max_iterations=1)
    halted = start("cancelled", "exit 127")
    ralph.resume_loop(ledger, folder=halted)
    cancelled = ralph.cancel_loop(ledger, folder=halted)
    ralph.redact_loop(ledger, cancelled["id"], reason="request 42")


def lose_and_restore(ledger):
    ralph.rotate_key(ledger)
    ralph.backup(ledger, "backup.db")
    ralph.enqueue(ledger, "dossier_section", section("lost")["payload"])
    ledger.close()
    for file in SCRATCH.glob("first.db*"):
        file.unlink()
    with ralph.Ledger("second.db") as restored:
        ralph.restore(restored, "backup.db")
        ralph.set_budget(restored, max_calls=200, max_usd="5")


def hand_over(ledger, first_key):
    """The job that is left pending is for whoever restores the ledger."""
    ralph.enqueue(ledger, "dossier_assemble", assembly("left")["payload"], ref="left")
    with Witness() as witness, Authority(SCRATCH / "authority") as authority:
        witness.register(ralph.public_key(ledger).vkey)
        remote = {"witness": witness.url, "witness_key": witness.vkey, "tsa": authority.url}
        ralph.anchor(ledger, folder="anchors", tsa_roots=authority.roots, **remote)
    out = SCRATCH / "out"
    out.mkdir()
    ralph.export(ledger, out / EXPORTS[1], with_evidence=True)
    ralph.export(ledger, out / EXPORTS[0], out / "results.csv", out / "results.html")
    ralph.backup(ledger, out / "ledger.db")
    shutil.copy(authority.roots, out / "tsa-root.crt")
    (out / "ledger.vkey").write_text(f"{first_key}\n")
    trusted = {"keys": first_key, "witnesses": witness.vkey, "tsa_roots": "tsa-root.crt"}
    (out / "trust.toml").write_text("".join(f'{k} = ["{v}"]\n' for k, v in trusted.items()))
    return out


def require_nothing_of_this_machine(folder):
    marks = [str(GOLDEN.parents[2]), sys.prefix, f"{Path.home()}/"]
    marks += [f"operator:{getpass.getuser()}", f"{getpass.getuser()}@", "PRIVATE KEY"]
    # A short name turns up by chance inside base64, so it counts only as a word of its own.
    host = rf'[\s"@:]{re.escape(socket.gethostname())}[\s"\\:./]'
    pattern = "|".join([*map(re.escape, marks), host]).encode()
    for file in folder.iterdir():
        found = re.findall(pattern, file.read_bytes())
        assert not found, f"{file} holds {found}"


def make():
    Path("ralph.toml").write_text(CONFIG)
    Path("founding.md").write_text("Quote the passage that dates the firm.\n")
    Path("founding.schema.json").write_text(json.dumps(SCHEMA))
    with ralph.Ledger("first.db") as ledger:
        begin(ledger)
        first_key = ralph.public_key(ledger).vkey
        dispatch(ledger)
        loop(ledger)
        lose_and_restore(ledger)
    Path("ralph.toml").write_text(f"retain_days = 30\n{CONFIG}")
    run(model(), "second.db")
    with ralph.Ledger("second.db", on_warning=print) as ledger:
        out = hand_over(ledger, first_key)
    os.chdir(out)
    expected = {question.__name__: question() for question in QUESTIONS}
    Path("expected.json").write_text(json.dumps(expected, indent=1, sort_keys=True) + "\n")
    require_nothing_of_this_machine(out)
    shutil.rmtree(GOLDEN, ignore_errors=True)
    shutil.copytree(out, GOLDEN, copy_function=shutil.copyfile)


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith("RALPH_")]:
        del os.environ[name]
    os.environ.update(RALPH_HOME=str(SCRATCH / "home"), RALPH_OPERATOR="operator")
    SCRATCH.mkdir(mode=0o700)
    try:
        os.chdir(SCRATCH)
        make()
    finally:
        shutil.rmtree(SCRATCH)
