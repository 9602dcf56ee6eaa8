"""docs/ledger-format.md holds for the golden bytes, by a reading that uses nothing of Ralph's."""

import json
import sqlite3
from base64 import b64decode
from contextlib import closing
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import pytest
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

GOLDEN = Path(__file__).resolve().parent / "format-1"


class Log:
    def __init__(self):
        uri = f"{(GOLDEN / 'ledger.db').as_uri()}?immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as db:
            self.stored = [data for (data,) in db.execute("SELECT state FROM events ORDER BY seq")]
            self.content = {
                row[0]: row[1:] for row in db.execute("SELECT seq, salt, body FROM content")
            }
            ((self.head,),) = db.execute("SELECT note FROM head")
        self.events = [*map(json.loads, self.stored)]
        self.leaves = [sha256(b"\0" + data).digest() for data in self.stored]

    def of(self, *types):
        return [event for event in self.events if event["type"] in types]

    def json(self, seq):
        return json.loads(self.content[seq][1])


@pytest.fixture(scope="module")
def log():
    return Log()


def root_of(leaves):
    if len(leaves) == 1:
        return leaves[0]
    half = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\1" + root_of(leaves[:half]) + root_of(leaves[half:])).digest()


def require_signed(vkey, signature, text):
    origin, key_id, typed = vkey.split("+", 2)
    assert sha256(f"{origin}\n".encode() + b64decode(typed)).hexdigest()[:8] == key_id
    Ed25519PublicKey.from_public_bytes(b64decode(typed)[1:]).verify(signature, text.encode())


def test_the_events_are_canonical_and_chain(log):
    assert [*map(rfc8785.dumps, log.events)] == log.stored
    links = ["0" * 64, *(leaf.hex() for leaf in log.leaves[:-1])]
    assert [(event["seq"], event["prev"]) for event in log.events] == [*enumerate(links)]


def test_the_first_key_leads_to_the_one_that_signs_the_head(log):
    keys = log.of("ledger.created", "key.rotated", "ledger.restored")
    assert keys[0]["key"] == (GOLDEN / "ledger.vkey").read_text().strip()
    for old, new in pairwise(keys):
        root = root_of(log.leaves[: new["seq"]]).hex()
        text = f"ralph key change\n{old['key']}\n{new['key']}\n{new['seq']}\n{root}\n"
        require_signed(new["key"], b64decode(new["signature"]), text)
        require_signed(old["key"], b64decode(new["endorsement"]), text)
    text, line = log.head.decode().split("\n\n")
    require_signed(keys[-1]["key"], b64decode(line.split()[2])[4:], f"{text}\n")
    _, size, root = text.split("\n")
    assert (int(size), b64decode(root)) == (len(log.leaves), root_of(log.leaves))


def test_all_content_is_committed_to_and_is_there_unless_erased(log):
    erased = {each["seq"] for event in log.of("content.redacted") for each in event["erased"]}
    named = {event["seq"]: event["content"] for event in log.events if "content" in event}
    held = {seq: sha256(salt + body).hexdigest() for seq, (salt, body) in log.content.items()}
    assert held == {seq: digest for seq, digest in named.items() if seq not in erased}


def message_of(log, call):
    inputs, queued = call["inputs"], {event["job"]: event for event in log.of("job.enqueued")}
    message = log.json(inputs["payload"])
    if "result" in inputs:
        result = log.json(inputs["result"])
        message = {"kind": queued[call["job"]]["kind"], "payload": message}
        message |= {"work_product": result["RESULT"], "worker_confidence": result["CONFIDENCE"]}
    for job in inputs.get("dependencies", ()):
        results = log.of("job.submitted", "job.committed")
        seq = max(each["seq"] for each in results if each["job"] == job and "content" in each)
        first = queued[job]
        while "replaces" in first:
            first = queued[first["replaces"]]
        named = {"job_id": job, "ref": first.get("ref"), "kind": first["kind"]}
        sent = {"result": log.json(seq), "result_hash": sha256(log.content[seq][1]).hexdigest()}
        message.setdefault("dependency_results", []).append(named | sent)
    if "brief" in inputs and log.json(inputs["brief"]):
        message["retry_brief"] = log.json(inputs["brief"])
    return rfc8785.dumps(message)


def test_every_request_can_be_rendered_again(log):
    calls = [call for call in log.of("call.reserved") if call["inputs"]["payload"] in log.content]
    assert len(calls) > 20
    for call in calls:
        salt, _ = log.content[call["inputs"]["payload"]]
        system = log.json(call["inputs"]["prompt"])["prompt"].encode()
        assert sha256(salt + system + b"\0" + message_of(log, call)).hexdigest() == call["request"]
