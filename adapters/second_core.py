"""Share a queue of work with another Python process, without `multiprocessing`'s re-import of the
caller's main script."""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Self


def is_available() -> bool:
    return (os.cpu_count() or 1) > 1 and bool(sys.executable)


class SecondCore:
    """`python -m module` takes items from the front, and the caller takes back what is left."""

    def __init__(self, module: str, *arguments: str) -> None:
        # -P: the current folder, which may be a stranger's, is no place to import from.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._waiting: deque[bytes] = deque()
        self._offered = threading.Semaphore(0)
        self._feeder = threading.Thread(target=self._feed, daemon=True)
        self._feeder.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._waiting.clear()
        self._offered.release()
        self._feeder.join()
        self._process.__exit__(None, None, None)

    def offer(self, item: object) -> None:
        self._waiting.append(pickle.dumps(item))
        self._offered.release()

    def take_back(self) -> Iterator[Any]:
        """The items that it has not reached, from the last one backwards. Offer none after this."""
        while True:
            try:
                item = self._waiting.pop()
            except IndexError:
                return
            yield pickle.loads(item)

    def result(self) -> Any:
        """What the other process made of all that it took, or None if it failed."""
        self._offered.release()
        self._feeder.join()
        assert self._process.stdout is not None
        answer = self._process.stdout.read()
        return pickle.loads(answer) if self._process.wait() == 0 and answer else None

    def _feed(self) -> None:
        assert self._process.stdin is not None
        with suppress(IndexError, OSError), self._process.stdin as pipe:
            while self._offered.acquire():
                pipe.write(self._waiting.popleft())
                pipe.flush()


def serve(work: Callable[[Iterator[Any]], object]) -> None:
    """The other process's side."""

    def items() -> Iterator[Any]:
        with suppress(EOFError):
            while True:
                yield pickle.load(sys.stdin.buffer)

    sys.stdout.buffer.write(pickle.dumps(work(items())))
