"""What the commands say of the golden files in the current folder, less all wording."""

import json
from collections import Counter
from hashlib import sha256

from support.commands import ralph

READ = ("--db", "ledger.db", "--trust", "trust.toml")
EXPORTS = ("results.jsonl", "evidence.jsonl")


def _pick(document, names):
    return {name: document[name] for name in names.split()}


def _digest(value):
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _events():
    return ralph("events", "--raw", *READ).lines


def audit():
    found = ralph("audit", *READ, "--checkpoint", "results.jsonl.dsse.json").json
    names = "clean assurance origin events chain_head events_past_anchor lost_events redacted"
    return _pick(found, names) | {"anchors": [_pick(a, "anchor size") for a in found["anchors"]]}


def timeline():
    told = ralph("replay", *READ).json
    return _pick(told, "verified events status_counts") | {
        "budget": _pick(told["campaign_budget"], "calls_reserved max_calls max_usd usd_spent"),
        "types": Counter(entry["type"] for entry in told["timeline"] if entry["signed"]),
    }


def jobs():
    first = (e for e in _events() if e["type"] == "job.enqueued" and "replaces" not in e)
    return {
        f"id:{e['job']}": _job(ralph("replay", "--job", f"id:{e['job']}", *READ)) for e in first
    }


def _job(ran):
    generations = ran.json["generations"]
    steps = [step for generation in generations for step in generation["steps"]]
    return _pick(ran.json, "verified ref status reviewed") | {
        "generations": [generation["job_id"] for generation in generations],
        "requests": {
            str(step["seq"]): _digest(_pick(step["request"], "model prompt_hash system user"))
            for step in steps
            if step["request"]
        },
        "replies": _digest([step["reply"] for step in steps if step["reply"]]),
    }


def loops():
    started = (event["loop"] for event in _events() if event["type"] == "loop.started")
    return {loop: _loop(ralph("replay", "--loop", loop, "--verbatim", *READ)) for loop in started}


def _loop(ran):
    steps = [step for iteration in ran.json["iterations"] for step in iteration["steps"]]
    return _pick(ran.json, "verified current_phase iteration tree commit agent_runs task") | {
        "texts": _digest([_pick(step, "seq prompt diff") for step in steps])
    }


def impact():
    questions = [("--source", "who"), ("--model", "judge")]
    return {
        " ".join(asked): [
            each["job_id"] for each in ralph("replay", *asked, *READ).json["affected"]
        ]
        for asked in questions
    }


def verification():
    names = (
        "verified assurance signer events results not_reviewed status_counts models "
        "anchored_results lost_events redactions quotes_checked quotes_not_checked "
        "resting_on_withdrawn"
    )
    found = {name: ralph("verify", name, "--trust", "trust.toml").json for name in EXPORTS}
    return {
        name: _pick(said, names)
        | {"confirmed": {a["kind"]: bool(a["confirmed_at"]) for a in said["anchors"]}}
        for name, said in found.items()
    }


QUESTIONS = (audit, timeline, jobs, loops, impact, verification)
