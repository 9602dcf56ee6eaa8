"""Our Merkle tree, canonical JSON and signed notes, against other people's test vectors."""

import json
from base64 import b64decode

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from ralph.application import raw_events, run, seed
from ralph.domain import jsontext
from ralph.domain.ledger import merkle
from ralph.domain.ledger.checkpoint import Checkpoint
from ralph.domain.ledger.encoding import encode
from ralph.domain.ledger.note import FormatError, Note, VerifierKey
from support.campaigns import Scripted, assembly, section
from support.needs import shared


def merkle_cases(name):
    cases = json.loads(shared(f"vectors/transparency-dev-merkle/{name}.json").read_text())
    assert len(cases) == 98
    for label, case in cases.items():
        yield label, case, [b64decode(digest) for digest in case["proof"] or ()]


def test_inclusion_vectors():
    for label, case, proof in merkle_cases("inclusion"):
        leaf, root = b64decode(case["leafHash"]), b64decode(case["root"])
        accepted = merkle.verify_inclusion(leaf, case["leafIdx"], case["treeSize"], proof, root)
        assert accepted is not case["wantErr"], label


def test_consistency_vectors():
    for label, case, proof in merkle_cases("consistency"):
        roots = b64decode(case["root1"]), b64decode(case["root2"])
        accepted = merkle.verify_consistency(case["size1"], case["size2"], proof, *roots)
        assert accepted is not case["wantErr"], label


def test_proofs_made_from_stored_nodes_verify_at_every_size(ledger):
    seed(ledger, [section(f"s{n}") for n in range(40)])
    tree, leaves, roots = merkle.Frontier(), [], {}
    for data in raw_events(ledger):
        leaves.append(merkle.leaf_hash(data))
        tree.append(leaves[-1])
        roots[tree.size] = tree.root()
    with ledger.store.snapshot() as snapshot:
        for size, root in roots.items():
            assert merkle.range_hash(0, size, snapshot.subtree) == root
            for index in range(size):
                proof = merkle.inclusion_proof(index, size, snapshot.subtree)
                assert merkle.verify_inclusion(leaves[index], index, size, proof, root)
                proof = merkle.consistency_proof(index + 1, size, snapshot.subtree)
                assert merkle.verify_consistency(index + 1, size, proof, roots[index + 1], root)


def in_event_subset(node):
    if isinstance(node, dict):
        return all(key.isascii() and in_event_subset(value) for key, value in node.items())
    return all(map(in_event_subset, node)) if isinstance(node, list) else type(node) is not float


def parts(node):
    yield node
    members = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    for member in members:
        yield from parts(member)


@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_canonical_json_vectors(name):
    """The oracle passes each vector whole, and we match it on every part that an event may hold."""
    document = json.loads(shared(f"vectors/cyberphone-jcs/input/{name}.json").read_bytes())
    expected = shared(f"vectors/cyberphone-jcs/output/{name}.json").read_bytes()
    assert rfc8785.dumps(document) == expected
    ours = [jsontext.canonical(part) for part in parts(document) if in_event_subset(part)]
    assert ours and all(data in expected for data in ours)
    assert in_event_subset(document) is (expected in ours)


event_values = st.recursive(
    st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(st.characters(codec="ascii")), inner),
    max_leaves=10,
)


@given(event_values)
def test_any_value_that_an_event_may_hold_is_written_as_rfc_8785_says(value):
    assert encode(value) == jsontext.canonical(value) == rfc8785.dumps(value)


def test_stored_events_are_rfc_8785_with_ascii_keys_and_no_floats(ledger):
    seed(ledger, [section('Zoë "月" 😀'), assembly("all")])
    run(ledger, Scripted())
    for data in raw_events(ledger):
        assert in_event_subset(json.loads(data))
        assert rfc8785.dumps(json.loads(data)) == data


def test_signed_note_vector():
    data = shared("vectors/c2sp-signed-note/example.note").read_bytes()
    vkey = shared("vectors/c2sp-signed-note/example.vkey").read_text().strip()
    key = VerifierKey.parse(vkey)
    assert str(key) == vkey and bytes(Note.parse(data)) == data
    assert Note.parse(data).is_signed_by(key)
    assert not Note.parse(data.replace(b"example message", b"altered message")).is_signed_by(key)
    with pytest.raises(FormatError, match="LF line ends"):
        Note.parse(data.replace(b"\n", b"\r\n"))


@pytest.mark.parametrize(("name", "signatures"), [("example", 1), ("example-cosigned", 2)])
def test_checkpoint_vectors(name, signatures):
    data = shared(f"vectors/c2sp-signed-note/{name}.checkpoint").read_bytes()
    parsed = Checkpoint.parse(data)
    assert (parsed.origin, parsed.size) == ("example.com/behind-the-sofa", 20852163)
    assert len(parsed.note.signatures) == signatures and bytes(parsed) == data
