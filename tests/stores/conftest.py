import os

import pytest

from ralph.application import Ledger
from support import cluster as clusters
from support.needs import missing


@pytest.fixture(autouse=True)
def no_ambient_server(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def cluster():
    if clusters.programs() is None:
        missing("the PostgreSQL server")
    with clusters.Cluster() as started:
        yield started


@pytest.fixture
def url(cluster, isolated, monkeypatch):
    """An empty database. It is the one that a command finds when given no --db."""
    monkeypatch.setenv("RALPH_DB", made := cluster.new_database())
    return made


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.interop)])
def address(request, tmp_path):
    is_file = request.param == "sqlite"
    return str(tmp_path / "ralph.db") if is_file else request.getfixturevalue("url")


@pytest.fixture
def ledger(address):
    """Not yet created, on each store in turn."""
    with Ledger(address) as opened:
        yield opened


@pytest.fixture
def shared_ledger(url):
    with Ledger(url) as opened:
        yield opened
