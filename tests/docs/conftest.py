import os
import shutil
import socket
from pathlib import Path

import pytest

from ralph.adapters.providers.endpoint import DEFAULT_BASE_URLS
from support.model_server import ModelServer
from support.needs import ROOT
from support.reader import Reader, StandInModel


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """In a folder with the examples, and a home of their own. Only the stand-in can be reached."""
    model = StandInModel()
    environment = dict(os.environ)
    with ModelServer(model) as server:
        confine_to(int(server.url.rpartition(":")[2]), monkeypatch)
        for provider in DEFAULT_BASE_URLS:
            monkeypatch.setitem(DEFAULT_BASE_URLS, provider, server.url)
        for folder in ("home", "bin", "work"):
            Path(folder).mkdir()
        os.environ.update(
            HOME=str(tmp_path / "home"),
            XDG_CONFIG_HOME=str(tmp_path / "home/.config"),
            GIT_CONFIG_NOSYSTEM="1",
            PATH=f"{tmp_path / 'bin'}:{os.environ['PATH']}",
            ANTHROPIC_API_KEY="placeholder",
        )
        os.chdir("work")
        shutil.copytree(ROOT / "examples", "examples")
        yield Reader(tmp_path, model, {"http://127.0.0.1:8080": server.url})
    os.environ.clear()  # The pages export variables too.
    os.environ.update(environment)


def confine_to(port, monkeypatch):
    """So that no example, however it is edited, can reach a real provider from a test."""

    def confined(function, address_in):
        def checked(*arguments, **options):
            assert address_in(arguments) == ("127.0.0.1", port), "an example left the stand-in"
            return function(*arguments, **options)

        return checked

    monkeypatch.setattr(socket, "getaddrinfo", confined(socket.getaddrinfo, lambda a: a[:2]))
    monkeypatch.setattr(socket.socket, "connect", confined(socket.socket.connect, lambda a: a[1]))
