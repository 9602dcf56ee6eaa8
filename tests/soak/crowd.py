"""Eight writers and two auditors on one ledger at once: `crowd.py [SECONDS]`.

Each is a process that runs one real command after another, so every command opens, verifies and
catches up for itself. Nothing may be refused, lost, forked or reported as damage.
"""

import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.campaigns import section
from support.commands import ralph, write_manifest
from support.hard_days import Model, drafts, import_everything, use_only


def seed(name, turn):
    ralph("seed", write_manifest([section(f"{name}-{turn}-{n}") for n in range(3)], f"{name}.json"))


def budget(turn):
    ralph("budget", "--max-calls", 1_000_000 + turn)


def rotate(_):
    ralph("key", "rotate")


def review(turn):
    seed("review", turn)
    ralph("review", "withdraw", "settled", expect=0 if turn == 0 else 2)
    # The run may hold this job at this moment, and then the refusal is the right answer.
    ran = ralph("review", "withdraw", f"review-{turn}-0", expect=None)
    assert ran.code == 0 or "running" in ran.err, ran.err


def run(model, _):
    assert ralph("run", *model.options, "--max-calls", 20, expect=None).code in (0, 3)


def export(first_key, _):
    ralph("export", "--out", "results.jsonl")
    ralph("verify", "results.jsonl", "--key", first_key)


def audit_from_home(_):
    assert ralph("audit").json["clean"]


def audit_against_all_seen(first_key, turn):
    """A fork would leave one of the checkpoints that were ever shown outside the history."""
    Path(f"seen/{turn}.checkpoint").write_text(ralph("checkpoint").out)
    assert ralph("audit", "--key", first_key, "--checkpoint", "seen").json["clean"]


def repeat(name, act, deadline):
    turns = 0
    while not turns or time.monotonic() < deadline:
        act(turns)
        turns += 1
    Path(f"{name}.turns").write_text(str(turns))


def crowd(seconds):
    """In the current folder. Returns how many turns each had, and the number of events."""
    model = Model()
    ralph("seed", write_manifest([section("settled")]))
    budget(0)
    first_key = ralph("key", "show").json["vkey"]
    Path("seen").mkdir()
    roles = {
        "seed": partial(seed, "one"),
        "seed again": partial(seed, "other"),
        "budget": budget,
        "rotate": rotate,
        "rotate again": rotate,
        "review": review,
        "run": partial(run, model),
        "export": partial(export, first_key),
        "audit": audit_from_home,
        "audit with a key": partial(audit_against_all_seen, first_key),
    }
    process, deadline = multiprocessing.get_context("fork").Process, time.monotonic() + seconds
    members = [process(target=repeat, args=(*role, deadline)) for role in roles.items()]
    for member in members:
        member.start()
    for member in members:
        member.join()
    assert [member.exitcode for member in members] == [0] * len(roles), Path.cwd()
    turns = {name: int(Path(f"{name}.turns").read_text()) for name in roles}
    types = Counter(event["type"] for event in ralph("events", "--raw").lines)
    assert types["job.enqueued"] == 1 + 3 * (turns["seed"] + turns["seed again"] + turns["review"])
    assert types["key.rotated"] == turns["rotate"] + turns["rotate again"]
    assert (types["run.ended"], types["export.signed"]) == (turns["run"], turns["export"])
    caps = ralph("budget").json
    assert caps["max_calls"] == 1_000_000 + turns["budget"] - 1
    assert caps["calls_reserved"] == model.requests()
    audit_from_home(0)
    audit_against_all_seen(first_key, "last")
    assert not drafts(".")
    return turns, types.total()


if __name__ == "__main__":
    folder = Path(tempfile.mkdtemp(prefix="ralph-crowd-"))
    os.chdir(folder)
    use_only(home=folder / "home", ledger=folder / "ralph.db")
    import_everything()
    turns, events = crowd(float(sys.argv[1]) if sys.argv[1:] else 60)
    print(f"{events:,} events in one history, and no alarm. Turns: {json.dumps(turns)}")
    shutil.rmtree(folder)
