"""Run a command under a time limit, and leave nothing of it running."""

import os
import selectors
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from ...domain.errors import InputError
from .descendants import end_marked
from .environment import inherited
from .output import Excerpt, Lines

OUTPUT_BYTES = 64_000
_POLL_SECONDS = 0.1
_KEEPER_EXIT_SECONDS = 0.02
_KEEPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
# Python trusts cached bytecode by size and whole seconds, so a quick fix could go unseen.
_DEFAULTS = {"PYTHONDONTWRITEBYTECODE": "1"}

Sink = Callable[[bytes], None]


@dataclass(frozen=True, slots=True)
class Finished:
    exit_code: int | None
    """None if Ralph ended it. Negative for a signal."""
    timed_out: bool
    stdout: str
    stderr: str
    milliseconds: int


@dataclass(frozen=True, slots=True)
class Runner:
    """Runs one loop's commands, one at a time, in the root of its work tree."""

    root: Path
    marker: str
    cancelled: Callable[[], bool] = lambda: False
    """Asked ten times a second while a command runs."""
    with_pgpassword: bool = False
    """Where it is not the ledger's, the project's own tests may need it."""

    def run(
        self,
        command: Sequence[str],
        *,
        timeout: float,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        limit: int = OUTPUT_BYTES,
        merge_stderr: bool = False,
        on_line: Sink | None = None,
        give_up: Callable[[], bool] = lambda: False,
    ) -> Finished:
        """`on_line` gets each line of stdout, whole and not masked."""
        started = time.monotonic()
        stdout, stderr, report = Excerpt(limit), Excerpt(OUTPUT_BYTES), bytearray()
        lines = Lines(on_line) if on_line else None

        def on_stdout(data: bytes) -> None:
            stdout.add(data)
            if lines:
                lines.add(data)

        with _Pipes() as pipes:
            out = pipes.open(on_stdout)
            err = out if merge_stderr else pipes.open(stderr.add)
            keeper = self._start(command, stdin, env or {}, out, err, pipes.open(report.extend))
            try:
                while not report and keeper.poll() is None:
                    left = started + timeout - time.monotonic()
                    if left <= 0 or give_up() or self.cancelled():
                        break
                    pipes.pump(min(left, _POLL_SECONDS), until=lambda: bool(report))
                pipes.drain()
                exit_code = int(report) if report else keeper.poll()
                timed_out = exit_code is None and time.monotonic() >= started + timeout
            finally:
                self._clean_up(keeper)
            pipes.drain()
        if lines:
            lines.flush()
        elapsed = round((time.monotonic() - started) * 1000)
        return Finished(exit_code, timed_out, stdout.text(), stderr.text(), elapsed)

    def _clean_up(self, keeper: subprocess.Popen[bytes]) -> None:
        with suppress(subprocess.TimeoutExpired):
            # On Linux a keeper ends well only once nothing is left below it, which saves a search.
            if sys.platform == "linux" and keeper.wait(_KEEPER_EXIT_SECONDS) == 0:
                return
        end_marked(self.marker)
        keeper.kill()
        keeper.wait()

    def _start(
        self,
        command: Sequence[str],
        stdin: str,
        env: Mapping[str, str],
        out: int,
        err: int,
        report: int,
    ) -> subprocess.Popen[bytes]:
        ours = inherited(with_pgpassword=self.with_pgpassword)
        # From a file, a long prompt cannot block on a command that does not read it.
        with tempfile.TemporaryFile() as prompt:
            prompt.write(stdin.encode(errors="replace"))
            prompt.seek(0)
            try:
                return subprocess.Popen(
                    [*_KEEPER, str(report), *command],
                    cwd=self.root,
                    env={**_DEFAULTS, **ours, **env, "PWD": str(self.root), self.marker: "1"},
                    stdin=prompt,
                    stdout=out,
                    stderr=err,
                    pass_fds=[report],
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise InputError(f"cannot start {command[0]} in {self.root}: {error}") from None


class _Pipes(ExitStack):
    """Pipes that are read without waiting for their end, which a stray process could hold off."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self.enter_context(selectors.DefaultSelector())

    def open(self, sink: Sink) -> int:
        """The end to write to."""
        reading, writing = os.pipe()
        self.callback(os.close, reading)
        self.callback(os.close, writing)
        self._selector.register(reading, selectors.EVENT_READ, sink)
        return writing

    def pump(self, seconds: float, until: Callable[[], bool]) -> None:
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            self._read(left)

    def drain(self) -> None:
        """Take what is already there."""
        self._read(0)

    def _read(self, seconds: float) -> None:
        for key, _ in self._selector.select(seconds):
            key.data(os.read(key.fd, 1 << 20))
