"""Go's sumdb packages, which we did not write, check what a real ledger signs and proves."""

import json
import os
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest

from ralph.application import Ledger, raw_events
from ralph.domain.ledger import merkle
from support.commands import ralph
from support.custody import lose, vkey, work
from support.needs import missing, program

pytestmark = pytest.mark.interop

DEBIAN_GOPATH = Path("/usr/share/gocode")


def accepted_by_go(claims):
    if not (DEBIAN_GOPATH / "src/golang.org/x/mod/sumdb").is_dir():
        missing("Debian's golang-golang-x-mod-dev")
    verdicts = subprocess.run(
        [program("go"), "run", Path(__file__).with_name("sumdb") / "main.go"],
        input="\n".join(map(json.dumps, claims)),
        env=os.environ | {"GO111MODULE": "off", "GOPATH": str(DEBIAN_GOPATH), "CGO_ENABLED": "0"},
        capture_output=True,
        text=True,
        check=True,
    )
    return [verdict == "ok" for verdict in verdicts.stdout.splitlines()]


def signed():
    return {"Key": vkey(), "Note": ralph("checkpoint").out}


def size_of(head):
    return int(head["Note"].split("\n")[1])


def encoded(proof):
    return [b64encode(digest).decode() for digest in proof]


def altered(claim):
    if "Event" in claim:
        return claim | {"Event": claim["Event"].replace('"actor":"', '"actor":"x')}
    if "Old" in claim:
        return claim | {"Proof": [*encoded([bytes(32)]), *claim["Proof"][1:]]}
    head, size = claim["Head"], size_of(claim["Head"])
    return {"Head": head | {"Note": head["Note"].replace(f"\n{size}\n", f"\n{size + 1}\n")}}


def test_go_accepts_checkpoints_and_proofs_and_refuses_an_altered_copy_of_each():
    heads = []
    for ref in "abcdef":
        work(ref)
        heads.append(signed())
    ralph("key", "rotate")
    heads.append(signed())
    ralph("backup", "--out", "backup.db")
    lose()
    ralph("restore", "backup.db")
    heads.append(signed())

    ledger = Ledger("ralph.db")
    events, claims = [event.decode() for event in raw_events(ledger)], []
    with ledger.store.snapshot() as snapshot:
        for position, head in enumerate(heads):
            claims.append({"Head": head})
            for index, event in enumerate(events[: size_of(head)]):
                proof = merkle.inclusion_proof(index, size_of(head), snapshot.subtree)
                claims.append(
                    {"Head": head, "Event": event, "Index": index, "Proof": encoded(proof)}
                )
            for old in heads[:position]:
                proof = merkle.consistency_proof(size_of(old), size_of(head), snapshot.subtree)
                claims.append({"Head": head, "Old": old, "Proof": encoded(proof)})

    assert len(events) > 32  # so that stored nodes of the tree are used
    verdicts = accepted_by_go([*claims, *map(altered, claims)])
    assert verdicts == [True] * len(claims) + [False] * len(claims)
