"""Commands in processes that start at once, and what must be true of the files that they leave."""

import json
import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from ralph.cli.main import main

from .campaigns import answering
from .commands import RALPH, Ran
from .forking import beside_xdists_thread
from .model_server import ModelServer
from .needs import missing, program


def use_only(home, ledger):
    for name in [name for name in os.environ if name.startswith(("RALPH_", "OPENAI_"))]:
        del os.environ[name]
    os.environ.update(RALPH_HOME=str(Path(home).absolute()), RALPH_DB=str(Path(ledger).absolute()))


def import_everything():
    """So that a forked command spends its life working, and not starting up."""
    for layer in ("cli.commands", "application", "adapters"):
        package = import_module(f"ralph.{layer}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("helper"):
                import_module(module.name)


class Model:
    """In a process of its own, since a process with threads cannot safely fork."""

    def __init__(self):
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        context.Process(target=self._serve, args=(theirs,), daemon=True).start()
        self.options = ["--provider=openai", "--model=m", "--base-url", self._pipe.recv()]

    @staticmethod
    def _serve(pipe):
        with ModelServer(answering()) as server:
            pipe.send(server.url)
            while pipe.recv():
                pipe.send(len(server.requests))

    def requests(self):
        self._pipe.send(True)
        return self._pipe.recv()


class Forked:
    """`ralph` in a child of this process. Its output goes to LOG.out and LOG.err."""

    def __init__(self, log, *arguments, prepare=lambda: None):
        self._out, self._err = Path(f"{log}.out"), Path(f"{log}.err")
        streams = [self._out.open("w"), self._err.open("w")]
        with beside_xdists_thread():
            self.pid = os.fork()
        if self.pid == 0:
            self._be_the_command(streams, arguments, prepare)
        for stream in streams:
            stream.close()

    @staticmethod
    def _be_the_command(streams, arguments, prepare):
        code = 70
        try:
            sys.stdout, sys.stderr = streams
            prepare()
            main([*map(str, arguments)])
        except SystemExit as ending:
            code = ending.code
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stderr.flush()
            os._exit(code)

    def kill(self):
        """Whether it was still going."""
        os.kill(self.pid, signal.SIGKILL)
        return self.wait() == -signal.SIGKILL

    def wait(self):
        self.code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        assert "Traceback" not in self.err, self.err
        return self.code

    def result(self, *codes):
        assert self.wait() in (codes or (0,)), f"exit {self.code}: {self.err}{self.out}"
        return json.loads(self.out or "null")

    @property
    def out(self):
        return self._out.read_text()

    @property
    def err(self):
        return self._err.read_text()


def drafts(folder):
    return [*Path(folder).rglob(".ralph-draft-*"), *Path(folder).rglob("*.db.new*")]


def open_to_others(folder):
    return [
        path
        for path in Path(folder).rglob("*")
        if path.lstat().st_mode & 0o077 and not path.is_symlink()
    ]


def holding(text, folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


def die_at(owner, name):
    """For `Forked`: a kill -9 as that function is called."""
    return lambda: setattr(owner, name, lambda *_: os.kill(os.getpid(), signal.SIGKILL))


class Disk:
    """A small file system that only this object's own processes mount.

    The test reaches it through /proc. Commands enter its namespace, where it lies at `path`.
    """

    def __init__(self, path):
        self.path = Path(path).absolute()
        self.path.mkdir()
        script = 'mount -t tmpfs -o size=4m,mode=700 ralph "$0" && echo mounted && exec cat'
        command = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, self.path]
        self._keeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self._keeper.stdout.readline():
            missing("leave to mount a tmpfs in a namespace of its own")
        self.seen = Path(f"/proc/{self._keeper.pid}/root{self.path}")
        self._enter = [program("nsenter"), f"--target={self._keeper.pid}", "--user", "--mount"]
        self._enter += ["--preserve-credentials", "--wd"]

    def close(self):
        self._keeper.communicate()

    def fill(self):
        with suppress(OSError), (self.seen / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))

    def make_room(self):
        (self.seen / "filler").unlink()

    def make_read_only(self):
        subprocess.run([*self._enter, "mount", "-o", "remount,bind,ro", self.path], check=True)

    def start(self, *arguments):
        command = [*self._enter, RALPH, *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def ralph(self, *arguments, expect=0):
        return finished(self.start(*arguments), expect)


def finished(process, expect=0):
    out, err = process.communicate(timeout=120)
    assert process.returncode == expect and "Traceback" not in err, (
        f"{process.returncode}: {err}{out}"
    )
    return Ran(process.returncode, out, err)


class Clock:
    """The time of day for a process that is given `env`, by libfaketime. It can be set at will."""

    def __init__(self):
        self.file = Path("clock").absolute()
        self.set("+0")
        command = [program("faketime"), "-m", "-f", "+0", "printenv", "LD_PRELOAD"]
        # libfaketime 0.9.10 fails the clock_nanosleep call that Python's own sleep makes.
        Path("sitecustomize.py").write_text(
            "import select, time\ntime.sleep = lambda s: select.select([], [], [], s)\n"
        )
        search = filter(None, [str(Path.cwd()), os.environ.get("PYTHONPATH")])
        self.env = os.environ | {
            "PYTHONPATH": os.pathsep.join(search),
            "LD_PRELOAD": subprocess.check_output(command, text=True).strip(),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }

    def set(self, offset):
        self.file.with_suffix(".new").write_text(offset)
        self.file.with_suffix(".new").replace(self.file)
