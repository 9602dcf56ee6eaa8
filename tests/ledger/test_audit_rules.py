"""Each rule of the chain, of custody and of trust, by a case that breaks it and no other."""

import json
from dataclasses import replace

import pytest

from ralph.adapters.keyring import fresh_signer
from ralph.application.custody.handover import handover
from ralph.domain.errors import InputError
from ralph.domain.jsontext import canonical
from ralph.domain.ledger import events as e
from ralph.domain.ledger.checkpoint import Checkpoint
from ralph.domain.ledger.content import Content, checked, fault_in
from ralph.domain.ledger.encoding import encode
from ralph.domain.ledger.note import Note
from ralph.domain.ledger.succession import Succession, Tenure
from ralph.domain.ledger.trust import EndedKey, Occupant, OutsideCheckpoint, Trust, check_head
from ralph.domain.ledger.violations import IllegalEvent, Refused, Violation
from ralph.projections.state import LedgerState
from support.folds import AT, DIGEST, bare, but, fold

FIRST, SECOND, STRANGER = (fresh_signer("log") for _ in range(3))
RESTORED = fresh_signer("log/2")
CREATED = e.LedgerCreated(format=1, origin="log", key=str(FIRST.key))
RETAIN = e.RetentionSet(retain_days=1)


def root(size):
    return bytes([size]) * 32


def checkpoint(size, signer=FIRST, of=None):
    return Checkpoint.sign(size, root(of or size), signer)


def note(size):
    return bytes(checkpoint(size)).decode()


# The chain

AS_TEXT = encode(but(RETAIN, seq=1, at=AT, actor="test")).decode()


def rules_broken_by(*rows):
    return [each.rule for each in LedgerState().chain.checked(rows) if isinstance(each, Violation)]


def test_faults_come_in_order_and_a_torn_page_hides_none_before_it():
    writer, state, found = LedgerState().chain, LedgerState(), []
    sealed = [writer.seal(event, AT, "test", None) for event in (RETAIN, CREATED, CREATED)]

    def rows():
        yield from ((e.seq, e.stream, e.version, e.type, encode(e)) for e in sealed)
        yield 3, "ledger", 4, RETAIN.type, b"{"
        raise OSError

    with pytest.raises(OSError):
        state.fold(rows(), found.append)
    places = [violation.seq for violation in found]
    assert places == sorted(places) and places[-2:] == [2, 3]


def rules_broken_by_row(columns=(), **fields):
    """Of the ledger's second event. Unless they are given, its columns follow its fields."""
    writer = LedgerState().chain
    first, second = (writer.seal(event, AT, "test", None) for event in (CREATED, RETAIN))
    edited = json.loads(encode(second)) | fields
    edited = {name: value for name, value in edited.items() if value is not None}
    row = {name: edited[name] for name in ("seq", "stream", "version", "type")}
    edited_row = (*(row | {"data": canonical(edited)} | dict(columns)).values(),)
    return rules_broken_by((0, "ledger", 1, first.type, encode(first)), edited_row)


@pytest.mark.parametrize(
    ("changes", "rules"),
    [
        ({}, []),
        ({"seq": 2}, ["sequence"]),
        ({"prev": "0" * 64}, ["chain"]),
        ({"seq": 2, "columns": {"seq": 1}}, ["event_columns"]),
        ({"columns": {"stream": "job/1"}}, ["event_columns"]),
        ({"columns": {"version": 9}}, ["event_columns"]),
        ({"columns": {"type": "key.rotated"}}, ["event_columns"]),
        ({"version": 3}, ["event_header"]),
        ({"stream": "job/1", "version": 1}, ["event_header"]),
        ({"at": None}, ["event_header"]),
        ({"actor": None}, ["event_header"]),
        ({"at": "yesterday"}, ["event_header"]),
        ({"at": f"{AT}\n"}, ["event_header"]),
        ({"columns": {"data": AS_TEXT}}, ["event_format"]),
        ({"columns": {"data": b"\xff"}}, ["event_format"]),
        ({"columns": {"data": b'{"a":' + b"[" * 100_000}}, ["event_format"]),
        ({"retain_days": -1}, ["event_format"]),
        ({"retain_days": 1.0}, ["event_format"]),
        ({"extra": 1}, ["event_format"]),
        ({"content": DIGEST}, []),
        ({"content": DIGEST.upper()}, ["event_format"]),
        ({"content": "z" * 64}, ["event_format"]),
        ({"content": "cc " * 20 + "cccc"}, ["event_format"]),
    ],
)
def test_a_stored_event_must_be_in_its_place(changes, rules):
    assert rules_broken_by_row(**changes) == rules


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"format":1', b'"format": 1'),
        (b'"format":1', b'"format":2,"format":1'),
        (b'"format":1', b'"content":null,"format":1'),
        (b'"origin":"log"', b'"origin":"\\u006cog"'),
        (b'"key":"', b'"key":"' + b"k" * 65_536),
    ],
    ids=["space", "repeated key", "null", "escape", "64 KiB"],
)
def test_an_event_has_one_spelling_and_a_limit(old, new):
    data = encode(LedgerState().chain.seal(CREATED, AT, "test", None)).replace(old, new)
    assert rules_broken_by((0, "ledger", 1, CREATED.type, data)) == ["event_format"]


@pytest.mark.parametrize(
    "event",
    [but(RETAIN, retain_days=2**53), but(CREATED, origin="\ud800"), but(CREATED, key="k" * 65_536)],
)
def test_an_event_that_would_not_read_back_takes_no_place_in_the_chain(event):
    chain = LedgerState().chain
    with pytest.raises(InputError, match=event.type):
        chain.seal(event, AT, "test", None)
    assert (chain.next_seq, chain.version_of("ledger")) == (0, 0)


# Content

KEPT = Content(b"s" * 32, b"body")


@pytest.mark.parametrize(
    ("content", "commitment", "said"),
    [
        (KEPT, None, "does not name"),
        (None, KEPT.commitment, "is missing"),
        (Content(KEPT.salt, "body"), KEPT.commitment, "does not match"),
        (Content(KEPT.salt + b"b", b"ody"), KEPT.commitment, "does not match"),
        (Content(KEPT.salt, b"other"), KEPT.commitment, "does not match"),
    ],
)
def test_content_must_be_what_its_event_commits_to(content, commitment, said):
    assert fault_in(1, KEPT, KEPT.commitment) is None
    with pytest.raises(Refused, match=said):
        checked(1, content, commitment)


# Custody

RECEIPT = e.AnchorReceived(kind="folder", anchor="folder", checkpoint=note(1))
EXPORT = e.ExportSigned(file_sha256=DIGEST, checkpoint_size=1, results=0)
REDACT = e.ContentRedacted(
    subject="job/1", erased=(e.Erased(seq=0, commitment=DIGEST),), content=DIGEST
)


def rotation(new=SECOND, old=FIRST):
    return lambda state: e.KeyRotated(**handover(state, old, new))


def restore(new=RESTORED, lost_events=2):
    loss = {"last_checkpoints": (note(3),), "lost_events": lost_events}
    return lambda state: e.LedgerRestored(**handover(state, FIRST, new), **loss)


ILLEGAL = {
    "a second creation": [CREATED],
    "a folder that gave a receipt": [but(RECEIPT, receipt="AAAA")],
    "a witness that gave none": [but(RECEIPT, kind="witness")],
    "a receipt for events to come": [but(RECEIPT, checkpoint=note(2))],
    "an export of events to come": [but(EXPORT, checkpoint_size=2)],
    "an export of nothing": [but(EXPORT, checkpoint_size=0)],
    "a redaction with no reason": [bare(REDACT)],
    "a redaction of its own reason": [but(REDACT, erased=(e.Erased(seq=1, commitment=DIGEST),))],
    "erasing twice": [REDACT, REDACT],
    "a rotation to the same key": [rotation(FIRST)],
    "a rotation to another origin": [rotation(RESTORED)],
    "a rotation endorsed by a stranger": [rotation(old=STRANGER)],
    "a restore under the same origin": [restore(SECOND)],
    "a restore that understates its loss": [restore(lost_events=1)],
}


@pytest.mark.parametrize("case", ILLEGAL)
def test_custody_refuses_an_illegal_event(case):
    *history, event = ILLEGAL[case]
    state = fold(CREATED, *history)
    with pytest.raises(IllegalEvent):
        fold(event, state=state)


@pytest.mark.parametrize("event", [RECEIPT, EXPORT, REDACT, rotation(), restore()])
def test_custody_takes_the_same_events_unchanged(event):
    assert fold(CREATED, event).chain.tree.size == 2


def test_key_changes_that_come_with_no_ledger_are_held_to_the_same_rules():
    state = fold(CREATED)
    sound = json.loads(encode(restore()(state))) | {"seq": 1}

    def faults(genesis=CREATED, change=sound, **changes):
        found = []
        Succession.read([encode(genesis), canonical(change | changes)], found.append)
        return [violation.detail.removeprefix("a key change ") for violation in found]

    assert faults() == []
    assert faults(type="key.lost") == ["is of no known type"]
    assert faults(seq=0) == faults(seq="1") == faults(seq=True) == ["is out of order"]
    assert faults(but(CREATED, origin="another")) == ["is out of order"]
    assert faults(root=DIGEST) == ["is not signed by the new key"]


# Trust

ROTATED = Tenure(SECOND.key, 3, root(3), endorsed=True)
AFTER_A_LOSS = Tenure(RESTORED.key, 3, root(3), True, [checkpoint(7)], 4)
COSIGNED = Note(
    checkpoint(5).note.text,
    (*checkpoint(5).note.signatures, *checkpoint(5, STRANGER).note.signatures),
)
MISNAMED = FIRST.sign_note(checkpoint(5, RESTORED).note.text)


def rules_broken(*changes, heads=None, held=(), ended=(), **trust):
    """Of a log of five events."""
    keys, found = Succession(FIRST.key), []
    keys.tenures += changes
    signer = {each.key: each for each in (FIRST, SECOND, RESTORED)}[keys.key]
    known = Trust(
        keys=[FIRST.key],
        checkpoints=[OutsideCheckpoint("a file", each) for each in held],
        ended=[EndedKey(FIRST.key, each) for each in ended],
    )
    stored = [bytes(checkpoint(5, signer))] if heads is None else heads
    check_head(stored, keys, 5, root, replace(known, **trust), found.append)
    return [violation.rule for violation in found]


@pytest.mark.parametrize(
    ("heads", "rule"),
    [
        ([], "head_signature"),
        ([bytes(checkpoint(5))] * 2, "head_signature"),
        ([note(5)], "head_signature"),
        ([bytes(checkpoint(5, STRANGER))], "head_signature"),
        ([bytes(COSIGNED)], "head_signature"),
        ([bytes(MISNAMED)], "head_signature"),
        ([bytes(checkpoint(4, of=5))], "head_size"),
        ([bytes(checkpoint(5, of=4))], "head_root"),
    ],
    ids=range(8),
)
def test_the_head_is_one_note_by_the_ledgers_key_on_exactly_its_events(heads, rule):
    assert rules_broken() == []
    assert rules_broken(heads=heads) == [rule]


def test_a_log_must_name_its_key_and_be_the_one_that_is_expected():
    found = []
    assert check_head([bytes(checkpoint(5))], Succession(), 5, root, Trust(), found.append) is None
    assert [violation.rule for violation in found] == ["genesis"]
    assert rules_broken(occupant=Occupant("another", "a file")) == ["origin"]


def test_a_key_change_belongs_to_one_place_in_one_history():
    assert rules_broken(ROTATED) == []
    assert rules_broken(replace(ROTATED, root=root(2))) == ["key_change"]
    assert rules_broken(replace(ROTATED, seq=5, root=root(5))) == ["key_change"]


def test_trust_passes_only_along_endorsements_that_count():
    assert rules_broken(keys=[]) == ["untrusted_key"]
    assert rules_broken(replace(ROTATED, endorsed=False)) == ["untrusted_key"]
    assert rules_broken(ROTATED, ended=[checkpoint(3)]) == ["untrusted_key"]
    assert rules_broken(ROTATED, ended=[checkpoint(3)], keys=[SECOND.key]) == []


def test_an_ended_key_signs_only_the_history_that_ends_it():
    assert rules_broken(ended=[checkpoint(5)]) == []
    assert rules_broken(ended=[checkpoint(4)]) == ["ended_key"]
    assert rules_broken(ended=[checkpoint(5, of=4)]) == ["ended_key"]


@pytest.mark.parametrize(
    ("changes", "held", "rules"),
    [
        ([], checkpoint(4), []),
        ([], checkpoint(6), ["rollback"]),
        ([], checkpoint(4, of=3), ["fork"]),
        ([], checkpoint(4, STRANGER), ["checkpoint"]),
        ([], checkpoint(4, RESTORED), ["checkpoint"]),
        ([ROTATED], checkpoint(4), ["checkpoint"]),
        ([AFTER_A_LOSS], checkpoint(7), []),
        ([AFTER_A_LOSS], checkpoint(7, of=6), ["fork"]),
        ([AFTER_A_LOSS], checkpoint(3, of=2), ["fork"]),
        ([AFTER_A_LOSS], checkpoint(8), ["rollback"]),
    ],
)
def test_an_outside_checkpoint_is_in_the_history_or_in_a_disclosed_loss(changes, held, rules):
    assert rules_broken(*changes, held=[held]) == rules
