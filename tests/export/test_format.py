"""A verifier that follows docs/export-format.md and uses nothing of Ralph's, for one key."""

import json
from base64 import b64decode
from hashlib import sha256
from itertools import pairwise

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from support.exports import Sent, campaign

REVIEWED = ["job.submitted", "call.reserved", "job.reviewed"]


def root_from(leaf, index, size, path):
    if size == 1:
        assert not path
        return leaf
    half = 1 << (size - 1).bit_length() - 1
    if index < half:
        return sha256(b"\1" + root_from(leaf, index, half, path[:-1]) + path[-1]).digest()
    below = root_from(leaf, index - half, size - half, path[:-1])
    return sha256(b"\1" + path[-1] + below).digest()


def opened(exhibit, size, root):
    """The event's fields, and its content as `body`."""
    event, path = json.loads(exhibit["event"]), [*map(b64decode, exhibit["path"])]
    leaf = sha256(b"\0" + exhibit["event"].encode()).digest()
    assert event["seq"] < size
    assert root_from(leaf, event["seq"], size, path) == root
    if "content" in exhibit:
        salt, body = b64decode(exhibit["salt"]), exhibit["content"].encode()
        assert (len(salt), sha256(salt + body).hexdigest()) == (32, event["content"])
        event["body"] = body
    return event


def check_record(record, events, rules):
    def rule(kind, before):
        return [each for each in rules if each["seq"] < before["seq"] and kind(each)][-1]

    count = record["rework_count"] + 1
    enqueues, (worker, *review, commit) = events[:count], events[count:]
    assert [each["type"] for each in events] == [
        *["job.enqueued"] * count,
        *["call.reserved", *REVIEWED * record["reviewed"], "job.committed"],
    ]
    assert all(new["replaces"] == old["job"] for old, new in pairwise(enqueues))
    assert {each["stream"] for each in events[count - 1 :]} == {f"job/{record['job_id']}"}
    assert (record["ref"], record["root_id"]) == (enqueues[0].get("ref"), enqueues[0]["job"])
    assert record["provenance"]["worker_model"] == worker["model"]
    result = review[0] if review else commit
    said = {"CONFIDENCE": record["confidence"], "RESULT": record["result"]}
    assert json.loads(result["body"]) == said
    assert record["result_hash"] == sha256(result["body"]).hexdigest()
    policy = rule(lambda each: "policy" in each, review[2] if review else commit)["policy"]
    if review:
        _, critic, verdict = review
        assert (critic["tier"], critic["inputs"]["result"]) == ("T3_critic", result["seq"])
        assert verdict["result"] == commit["result"] == result["content"]
        assert record["critic_review"] == json.loads(verdict["body"])
        limit = {"PASS": "pass_risk", "CONDITIONAL_PASS": "conditional_risk"}[verdict["verdict"]]
        assert verdict["critical_issues"] == 0
        assert float(verdict["risk"]) < float(policy[limit])
    else:
        assert not rule(lambda each: each.get("kind") == record["kind"], commit)["gated"]
        assert record["confidence"] >= float(policy["confidence_floor"])


def check_export(records, envelope, vkey):
    key = Ed25519PublicKey.from_public_bytes(b64decode(vkey.split("+", 2)[2])[1:])
    kind, payload = envelope["payloadType"].encode(), b64decode(envelope["payload"])
    signed = b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
    key.verify(b64decode(envelope["signatures"][0]["sig"]), signed)
    statement = json.loads(payload)
    assert statement["predicateType"] == "urn:ralph-ledger:export:v1"
    assert statement["subject"][0]["digest"]["sha256"] == sha256(records).hexdigest()
    text, signature = statement["predicate"]["checkpoint"].split("\n\n")
    key.verify(b64decode(signature.split()[2])[4:], f"{text}\n".encode())
    _, size, root = text.split("\n")
    tree, tally = (int(size), b64decode(root)), statement["predicate"]["sorts"]["job"]
    rules = [opened(each, *tree) for each in tally["rules"]]
    lines = [json.loads(line) for line in records.splitlines()]
    for record in lines:
        check_record(record, [opened(each, *tree) for each in record["proof"]], rules)
    assert len(lines) == tally["records"] == tally["status_counts"]["committed"]
    return len(lines)


def test_a_verifier_written_from_the_format_accepts_an_export_and_refuses_a_forged_one(ledger):
    def check():
        return check_export(sent.path.read_bytes(), json.loads(sent.envelope.read_text()), sent.key)

    campaign(ledger)
    sent = Sent(ledger)
    assert check() == 4
    sent.path.write_bytes(sent.path.read_bytes().replace(b"1999", b"1899"))
    sent.sign_again()
    with pytest.raises(AssertionError):
        check()
