"""Make model calls side by side, each under a deadline, and hand them back to one thread."""

import inspect
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

from ..domain.dispatch.calls import CallFailed, ModelClient, Reply, Request
from ..domain.dispatch.terms import Failure

if TYPE_CHECKING:
    from .event_loop import BackgroundLoop

# A client should report its own timeout. After this much longer, the pool gives up on it.
_GRACE_SECONDS = 1.0
# Calls that finish this close together share one durable commit, which takes longer than this.
_LINGER_SECONDS = 0.0002


class Finished(NamedTuple):
    call: int
    answer: Reply | CallFailed
    seconds: float


class CallPool:
    """Plain clients run on daemon threads, and `async` ones share one background event loop.

    It is also the dispatcher's clock, so a simulation replaces this one object.
    """

    def __init__(self) -> None:
        self._done: SimpleQueue[Finished | None] = SimpleQueue()
        self._work: SimpleQueue[tuple[int, ModelClient, Request] | None] = SimpleQueue()
        self._threads = 0
        self._on_threads: set[int] = set()
        self._deadlines: dict[int, tuple[float, float]] = {}
        self._loop: BackgroundLoop | None = None

    def now(self) -> float:
        return time.monotonic()

    def launch(self, call: int, client: ModelClient, request: Request) -> None:
        self._deadlines[call] = self.now() + request.timeout + _GRACE_SECONDS, request.timeout
        if inspect.iscoroutinefunction(client.complete):
            self._event_loop().start(self._await(call, client, request), request.timeout + 2)
            return
        self._on_threads.add(call)
        if len(self._on_threads) > self._threads:
            self._threads += 1
            threading.Thread(target=self._serve, daemon=True).start()
        self._work.put((call, client, request))

    def wait(self, seconds: float) -> list[Finished]:
        """The finished calls, as soon as there is one, `seconds` pass, or `wake` is called."""
        arrived = []
        with suppress(Empty):
            arrived.append(self._done.get(timeout=max(seconds, 0)))
            while len(arrived) < len(self._deadlines) or not self._done.empty():
                arrived.append(self._done.get(timeout=_LINGER_SECONDS))
        finished = [item for item in arrived if item]
        self._on_threads.difference_update(item.call for item in finished)
        return [item for item in finished if self._deadlines.pop(item.call, None)] + self._overdue()

    def wake(self) -> None:
        """Safe in a signal handler."""
        self._done.put(None)

    def close(self, *closers: Any) -> None:
        """Abandon what is in flight. `closers` are `async` functions to run on the loop first."""
        for _ in range(self._threads):
            self._work.put(None)
        if self._loop:
            self._loop.close(closers)

    def _overdue(self) -> list[Finished]:
        now = self.now()
        late = [(call, limit) for call, (due, limit) in self._deadlines.items() if now > due]
        for call, _ in late:
            del self._deadlines[call]
        return [
            Finished(call, CallFailed(Failure.TIMEOUT, f"no reply within {limit:.0f} s"), limit)
            for call, limit in late
        ]

    def _serve(self) -> None:
        while work := self._work.get():
            call, client, request = work
            started = self.now()
            try:
                answer: object = client.complete(request)
            except Exception as error:
                answer = error
            self._done.put(Finished(call, _as_answer(answer), self.now() - started))

    async def _await(self, call: int, client: Any, request: Request) -> None:
        started = self.now()
        try:
            answer = await client.complete(request)
        except Exception as error:
            answer = error
        self._done.put(Finished(call, _as_answer(answer), self.now() - started))

    def _event_loop(self) -> BackgroundLoop:
        from .event_loop import BackgroundLoop

        self._loop = self._loop or BackgroundLoop()
        return self._loop


def _as_answer(answer: object) -> Reply | CallFailed:
    if isinstance(answer, CallFailed) or (isinstance(answer, Reply) and type(answer.text) is str):
        return answer
    if not isinstance(answer, Exception):
        returned = type(answer).__name__
        return CallFailed(
            Failure.CLIENT_ERROR, f"complete() gave {returned}, not a Reply with text"
        )
    words = f"{type(answer).__name__}: {answer}"
    if isinstance(answer, TimeoutError):
        return CallFailed(Failure.TIMEOUT, words)
    if isinstance(answer, ConnectionError):
        return CallFailed(Failure.CONNECTION_ERROR, words)
    return CallFailed(Failure.CLIENT_ERROR, words)
