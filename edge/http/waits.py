"""Lets requests on the event loop wait for something that the desk's threads bring about."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from starlette.concurrency import run_in_threadpool


class RequestWaits:
    """Call `until` on the event loop, and `wake` and `close` from any thread."""

    def __init__(self) -> None:
        self._waiting: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}
        self._is_closed = False

    async def until(self, is_done: Callable[[], bool], seconds: float | None) -> None:
        """Return when `is_done` holds, after `seconds`, or at `close`. It is asked again after each `wake`."""
        woken = asyncio.Event()
        self._waiting[woken] = asyncio.get_running_loop()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not self._is_closed and not await run_in_threadpool(is_done):
                        await woken.wait()
                        woken.clear()
        finally:
            del self._waiting[woken]

    def wake(self) -> None:
        """Have all who wait look again."""
        for woken, loop in self._waiting.copy().items():
            with suppress(RuntimeError):  # the loop has ended
                loop.call_soon_threadsafe(woken.set)

    def close(self) -> None:
        """End all waits, now and in future."""
        self._is_closed = True
        self.wake()
