"""Writes on a thread of their own: one to a pipe that nobody reads cannot be interrupted, only left behind."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

_POLL_SECONDS = 0.1


class Writer:
    def __init__(self, name: str, on_wait: Callable[[float], None]) -> None:
        """`on_wait` is told for how many seconds a write has been waiting, and gives it up by raising."""
        self._on_wait = on_wait
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._outcomes: SimpleQueue[Exception | None] = SimpleQueue()
        self._is_stuck = False
        threading.Thread(target=self._serve, name=name, daemon=True).start()

    def do(self, call: Callable[[], None]) -> None:
        began, self._is_stuck = time.monotonic(), True
        self._calls.put(call)
        while self._is_stuck:
            try:
                error, self._is_stuck = self._outcomes.get(timeout=_POLL_SECONDS), False
            except Empty:
                self._on_wait(time.monotonic() - began)
        if error:
            raise error

    def close(self, last: Callable[[], None]) -> None:
        try:
            if not self._is_stuck:
                self.do(last)
        finally:
            self._calls.put(None)

    def _serve(self) -> None:
        while call := self._calls.get():
            try:
                call()
            except Exception as error:
                self._outcomes.put(error)
            else:
                self._outcomes.put(None)
