"""An export's files stand or fall together, and a dead one leaves nothing that redaction misses."""

import errno
import os
import stat
from pathlib import Path

import pytest

from support.commands import ralph
from support.custody import vkey, work
from support.hard_days import Forked, die_at, holding


@pytest.mark.parametrize("failing", range(4))
def test_a_disk_that_fills_at_any_file_spares_the_whole_old_export(monkeypatch, failing):
    work("a")
    ralph("export", "--out", "notes.csv")
    work("b")
    sync, synced = os.fsync, []

    def filling(descriptor):
        is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        if is_file and os.pread(descriptor, 6, 0) != b"ralph/":  # Not the checkpoint.
            synced.append(descriptor)
            if len(synced) > failing:
                raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", filling)
    ralph("export", "--out", "notes.csv", expect=4)
    assert ralph("verify", "notes.csv", "--key", vkey()).json["results"] == 1


@pytest.mark.parametrize("command", ["export", "report"])
def test_redaction_reaches_what_a_killed_command_left_in_another_folder(command):
    work("a")
    Path("far").mkdir()
    Forked("log", command, "--out", "far/notes.html", prepare=die_at(Path, "replace")).wait()
    assert holding("firm a", "far")
    ralph("redact", "a", "--reason", "asked to", "--yes")
    assert not holding("firm a", "far")
