import pytest

from support.loops import BRIEF


@pytest.fixture(autouse=True)
def project(repo, monkeypatch):
    """The current folder: a repository with a failing test and a brief."""
    repo.write(BRIEF)
    monkeypatch.chdir(repo.root)
    return repo
