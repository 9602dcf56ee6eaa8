import os

import pytest

from support.loops import BRIEF, Hang, claude_result, verdict


@pytest.fixture
def project(repo, monkeypatch):
    """The current folder: a repository with a failing test and a brief."""
    repo.write(BRIEF)
    monkeypatch.chdir(repo.root)
    return repo


@pytest.fixture
def hang(tmp_path):
    return Hang(tmp_path)


@pytest.fixture
def stand_in_claude(tmp_path, monkeypatch):
    """Puts a script on PATH under the name `claude`. As a verifier it passes, for 25 cents."""
    program = tmp_path / "bin" / "claude"
    program.parent.mkdir()
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")

    def install(work, verify=":"):
        passing = claude_result(0.25, structured_output=verdict())
        script = f'if [ "$RALPH_ROLE" = verifier ]; then {verify}; {passing}; else {work}; fi'
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    return install
