import pytest

from support.investigations import run_eventful


@pytest.fixture
def eventful(ledger):
    run_eventful(ledger)
    return ledger
