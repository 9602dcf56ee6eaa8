import compileall
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from support.needs import LAYERS, ROOT

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Under PYTHONDONTWRITEBYTECODE, each `ralph` that a test starts would compile anew."""
    if not hasattr(config, "workerinput"):
        for layer in LAYERS:
            compileall.compile_dir(ROOT / layer, quiet=2)


@pytest.fixture(autouse=True, scope="session")
def signals_reach_children():
    """`nohup` and `&` make every child ignore these, whereas a handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the keys, settings or ledger of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("RALPH_", "ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("RALPH_HOME", str(tmp_path / "ralph-home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def ledger(tmp_path):
    """Not yet created. It is the one that a command finds when given no --db."""
    from ralph.application import Ledger

    with Ledger(tmp_path / "ralph.db") as opened:
        yield opened
