"""Tab, pressed in real shells."""

import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import RALPH, ralph
from support.needs import program

# What is typed, and the line after one Tab.
LINES = {
    "ralph calib": "ralph calibrate",
    "ralph review wi": "ralph review withdraw",
    "ralph run --max-w": "ralph run --max-wall-seconds",
    "ralph jobs --status nee": "ralph jobs --status needs_human",
    "ralph seed ven": "ralph seed vendors.csv",
    "ralph seed x --sources pa": "ralph seed x --sources pages/",
    "ralph --db ven": "ralph --db vendors.csv",
    "ralph restore ven": "ralph restore vendors.csv",
    "ralph review revise 1 --result ven": "ralph review revise 1 --result vendors.csv",
}
# Each loads the script, and makes Ctrl-T save the line and clear it.
STARTS = {
    "bash": """source ./script
        bind -x '"\\C-t": echo "$READLINE_LINE" >> lines; READLINE_LINE=' """,
    "zsh": """autoload compinit; compinit -u -D; source ./script
        save() { print -r -- "$BUFFER" >> lines; BUFFER= }; zle -N save; bindkey '^T' save""",
}


@pytest.fixture(autouse=True)
def folder(isolated, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{Path(RALPH).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TERM", "xterm")
    for name in ("vendors.csv", "lines"):
        Path(name).touch()
    Path("pages").mkdir()


@pytest.mark.parametrize("shell", ["bash", pytest.param("zsh", marks=pytest.mark.interop)])
def test_tab_completes_commands_options_choices_and_paths(shell):
    executable = program(shell)
    Path("script").write_text(ralph("completion", shell).out)
    Path(f".{shell}rc").write_text(f"{STARTS[shell]}\nPS1=ready")
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [executable, "-i"], stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    ) as process:
        try:
            screen = b""
            while b"ready" not in screen:
                assert select.select([ours], [], [], 60)[0], screen
                screen += os.read(ours, 65536)
            os.write(ours, "".join(f"{typed}\t\x14" for typed in LINES).encode() + b"exit\n")
            while process.poll() is None:
                if select.select([ours], [], [], 0.05)[0]:
                    os.read(ours, 65536)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert [*map(str.strip, Path("lines").read_text().splitlines())] == [*LINES.values()]


@pytest.mark.interop
def test_fish_offers_the_same():
    fish = program("fish")
    Path("script").write_text(ralph("completion", "fish").out)
    for typed, completed in LINES.items():
        line = [fish, "--no-config", "-c", f"source ./script; complete -C '{typed}'"]
        offered = subprocess.run(line, capture_output=True, text=True, check=True).stdout
        assert [each.split("\t")[0] for each in offered.splitlines()] == completed.split()[-1:]


def test_completing_an_option_loads_that_command_alone():
    asked = {"_RALPH_COMPLETE": "bash_complete", "COMP_WORDS": "ralph seed --d", "COMP_CWORD": "2"}
    line = [sys.executable, "-v", RALPH]
    ran = subprocess.run(line, env=os.environ | asked, capture_output=True, text=True)
    assert ran.stdout.split() == ["plain,--dry-run", "plain,--db"]
    loaded = {each.split("'")[1] for each in ran.stderr.splitlines() if each.startswith("import '")}
    assert {name for name in loaded if ".commands." in name} == {"ralph.cli.commands.seed"}
    assert not loaded & {"pydantic", "httpx", "rich", "ralph.application"}
