"""An event loop on a thread of its own, so that a run works inside and outside async programs."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any


class BackgroundLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, None], cancel_after: float) -> None:
        asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, cancel_after), self._loop)

    def close(self, closers: Iterable[Callable[[], Awaitable[None]]]) -> None:
        asyncio.run_coroutine_threadsafe(_wind_down(closers), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


async def _wind_down(closers: Iterable[Callable[[], Awaitable[None]]]) -> None:
    abandoned = asyncio.all_tasks() - {asyncio.current_task()}
    for task in abandoned:
        task.cancel()
    if abandoned:
        await asyncio.wait(abandoned, timeout=1)
    await asyncio.gather(*(close() for close in closers), return_exceptions=True)
