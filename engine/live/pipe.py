"""A muxer on a thread of its own, for standard output: a write to a pipe that nobody reads cannot be interrupted."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue

from .addresses import Address
from .muxer import Muxer
from .packets import Coded, Programme

_POLL_SECONDS = 0.1


class Pipe:
    def __init__(self, address: Address, programme: Programme, on_wait: Callable[[float], None]) -> None:
        """`on_wait` is told for how many seconds a write has been waiting, and gives it up by raising."""
        self._muxer, self._on_wait = Muxer(address, programme), on_wait
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._outcomes: SimpleQueue[Exception | None] = SimpleQueue()
        self._is_stuck = False
        threading.Thread(target=self._serve, name="unburn-pipe", daemon=True).start()

    def write(self, coded: Coded) -> None:
        self._do(partial(self._muxer.write, coded))

    def close(self) -> None:
        try:
            if not self._is_stuck:
                self._do(self._muxer.close)
        finally:
            self._calls.put(None)

    def _do(self, call: Callable[[], None]) -> None:
        began, self._is_stuck = time.monotonic(), True
        self._calls.put(call)
        while self._is_stuck:
            try:
                error, self._is_stuck = self._outcomes.get(timeout=_POLL_SECONDS), False
            except Empty:
                self._on_wait(time.monotonic() - began)
        if error:
            raise error

    def _serve(self) -> None:
        while call := self._calls.get():
            try:
                call()
            except Exception as error:
                self._outcomes.put(error)
            else:
                self._outcomes.put(None)
