"""Run `ralph`: in this process for speed, or as a real one for signals and locks."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from ralph.cli.main import main

RALPH = str(Path(sys.executable).with_name("ralph"))


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


def ralph(*arguments, expect=0, input=None):
    """Fails the test on a traceback, or on another exit code. `expect=None` accepts any."""
    result = CliRunner().invoke(main, [*map(str, arguments)], input, catch_exceptions=False)
    assert expect in (None, result.exit_code), f"exit {result.exit_code}: {result.output}"
    return Ran(result.exit_code, result.stdout, result.stderr)


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([RALPH, *map(str, arguments)], **pipes | options)


def in_terminal(*arguments, columns=100, no_color=""):
    """All that the command writes to a real pseudo-terminal, escapes included."""
    import os
    import pty

    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm-256color", "COLUMNS": str(columns), "NO_COLOR": no_color}
    with start(*arguments, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        written = b""
        try:
            while chunk := os.read(ours, 65536):
                written += chunk
        except OSError:  # Linux's way of saying that the other end has closed.
            pass
    os.close(ours)
    return written.decode()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def write_manifest(jobs, name="jobs.json"):
    Path(name).write_text(json.dumps({"jobs": jobs}))
    return name
