import tempfile

from ralph.adapters.loop.git.command import Git
from support.hard_days import Forked, die_at
from support.loops import arguments, loop


def test_the_next_loop_clears_the_temporary_folders_of_a_killed_one(project, tmp_path, monkeypatch):
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    Forked(tmp_path / "log", *arguments(), prepare=die_at(Git, "update_index")).wait()
    assert [*scratch.iterdir()]
    loop()
    assert not [*scratch.iterdir()]
