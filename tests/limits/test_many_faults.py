from pathlib import Path

import pytest

from ralph.application import InputError, seed
from ralph.domain.dispatch import corpus, observations
from ralph.domain.export import dsse, statement
from ralph.domain.ledger.note import FormatError

MANY = b"[" + b"0," * 500_000 + b"0]"


def test_a_statement_with_too_many_values_is_refused_before_each_is_described():
    with pytest.raises(FormatError, match="over 500,000 values"):
        statement.Statement.of(dsse.Envelope(statement.PAYLOAD_TYPE, MANY, ()))


def test_so_are_saved_observations():
    with pytest.raises(InputError, match="more than 500,000 values"):
        observations.read(MANY, "saved.json", corpus.Corpus(version=1, description="d", cases=[]))


def test_a_sheet_is_given_up_on_after_ten_thousand_faults(ledger):
    Path("pages").mkdir()
    Path("jobs.csv").write_text("ref\n" + "same\n" * 20_000)
    with pytest.raises(InputError, match="the rest was not checked") as raised:
        seed(ledger, "jobs.csv", task="Describe {ref}", sources="pages")
    assert len(raised.value.problems) == 10_001
