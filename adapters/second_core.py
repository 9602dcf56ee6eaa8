"""Hand work to another Python process. `multiprocessing` would run the caller's script again."""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Self

_BACKLOG = 80


def is_available() -> bool:
    return (os.process_cpu_count() or 1) > 1 and bool(sys.executable)


class SecondCore:
    """Runs `python -m module`. What it has no room for, the caller does itself."""

    def __init__(self, module: str, argument: str) -> None:
        """The argument goes through the pipe, since `ps` would show a password in it."""
        # -P: the current folder, which may be a stranger's, is no place to import from.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._waiting: deque[bytes] = deque()
        self._sent = threading.Semaphore(0)
        self._feeder = threading.Thread(target=self._feed, args=[argument], daemon=True)
        self._feeder.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._stop_feeding()
        self._process.__exit__(None, None, None)

    def has_room(self) -> bool:
        return len(self._waiting) < _BACKLOG

    def send(self, item: object) -> None:
        self._waiting.append(pickle.dumps(item))
        self._sent.release()

    def take_back(self) -> Iterator[Any]:
        """What the other process has not come to, newest first. Send nothing after this."""
        with suppress(IndexError):
            while True:
                yield pickle.loads(self._waiting.pop())

    def result(self) -> Any:
        """What the other process made of all that it was sent, or None if it failed."""
        self._stop_feeding()
        assert self._process.stdout is not None
        answer = self._process.stdout.read()
        return pickle.loads(answer) if self._process.wait() == 0 and answer else None

    def _stop_feeding(self) -> None:
        self._sent.release()
        self._feeder.join()

    def _feed(self, argument: str) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, IndexError), self._process.stdin as pipe:
            pipe.write(pickle.dumps(argument))
            pipe.flush()
            while self._sent.acquire():  # Woken with nothing waiting, it ends.
                pipe.write(self._waiting.popleft())


def serve(work: Callable[[str, Iterator[Any]], object]) -> None:
    """The other process's side."""

    def items() -> Iterator[Any]:
        with suppress(EOFError):
            while True:
                yield pickle.load(sys.stdin.buffer)

    sys.stdout.buffer.write(pickle.dumps(work(pickle.load(sys.stdin.buffer), items())))
    sys.stdout.flush()
    os._exit(0)  # The caller is waiting, and there is nothing to tidy.
