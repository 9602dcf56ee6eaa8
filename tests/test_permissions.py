"""What Ralph may not look at is an error, and is never taken to be absent."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.campaigns import section
from support.commands import RALPH, ralph, write_manifest
from support.needs import program


def denied(*arguments):
    """Root gives up its right to pass over a file's mode."""
    drop = "--bounding-set=-dac_override,-dac_read_search"
    as_a_user = [program("setpriv"), drop] if os.geteuid() == 0 else []
    done = subprocess.run([*as_a_user, RALPH, *arguments], capture_output=True, text=True)
    return done.returncode == 4 and "Permission denied" in done.stderr


@contextmanager
def closed(folder):
    Path(folder).chmod(0)
    try:
        yield
    finally:
        Path(folder).chmod(0o700)


@pytest.fixture(autouse=True)
def seeded(isolated):
    Path("vault").mkdir()
    ralph("seed", write_manifest([section("a")]), "--db", "vault/ralph.db")


def test_an_anchor_folder_is_not_left_out_of_an_audit():
    Path("ralph.toml").write_text('[anchors]\nfolder = "anchors"\n')
    ralph("anchor", "--db", "vault/ralph.db")
    with closed("anchors"):
        assert denied("audit", "--db", "vault/ralph.db")


def test_a_copy_is_not_written_while_its_original_may_be_alive():
    shutil.copy("vault/ralph.db", "copy.db")
    with closed("vault"):
        assert denied("budget", "--max-calls", "7", "--db", "copy.db")


@pytest.mark.parametrize(
    "command",
    [
        "status --db vault/ralph.db",
        "verify vault/results.jsonl",
        "restore vault/ralph.db --db new.db",
        "import vault/old.db --db new.db",
    ],
)
def test_a_file_is_not_said_to_be_missing(command):
    with closed("vault"):
        assert denied(*command.split())
