import os
import shutil

import pytest

from ralph.adapters.loop.descendants import end_marked, new_marker
from ralph.adapters.loop.processes import Runner
from support.repositories import Repository


@pytest.fixture(autouse=True)
def no_personal_git_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(scope="session")
def model_repository(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        return Repository.create(tmp_path_factory.mktemp("model") / "repo").root


@pytest.fixture
def repo(tmp_path, model_repository):
    return Repository(shutil.copytree(model_repository, tmp_path / "repo").resolve())


@pytest.fixture
def runner(tmp_path):
    """Its root is that of `repo`, in a test that asks for `repo` first."""
    (tmp_path / "repo").mkdir(exist_ok=True)
    marker = new_marker()
    yield Runner((tmp_path / "repo").resolve(), marker)
    end_marked(marker, grace=0)
