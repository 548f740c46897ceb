"""A semaphore for tasks that run in different threads' event loops, which asyncio's cannot serve."""

import asyncio
import threading
from collections import deque
from concurrent.futures import Future


class Slots:
    """Limits how many tasks are inside `async with` at once. Waiters are served in order."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._held = 0
        self._waiting: deque[Future[None]] = deque()
        self._lock = threading.Lock()

    async def __aenter__(self) -> None:
        with self._lock:
            if self._held < self.limit:
                self._held += 1
                return
            turn: Future[None] = Future()
            self._waiting.append(turn)
        try:
            await asyncio.wrap_future(turn)
        except asyncio.CancelledError:
            if not turn.cancel():  # the slot was handed over in the same instant
                self._release()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._release()

    def _release(self) -> None:
        with self._lock:
            while self._waiting and self._held <= self.limit:
                turn = self._waiting.popleft()
                if turn.set_running_or_notify_cancel():
                    turn.set_result(None)
                    return
            self._held -= 1
