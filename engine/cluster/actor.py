"""The process that Ray keeps for a GPU, or for a few CPU cores."""

from __future__ import annotations

import socket
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any

from unburn.jobs.parts.tasks import Workbench

from .workers import EngineChoice

_POLL_SECONDS = 0.5


class Actor:
    """A task runs on a thread of its own, always the same, so that it can be watched and stopped meanwhile."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "unburn-task")
        self._task: Future[Any] = Future()
        self._frames, self._stopped = 0, False

    def host(self) -> str:
        return socket.gethostname()

    def load(self, choice: EngineChoice) -> tuple[str, str]:
        """The worker's kind, and a line on what it runs on."""
        self._bench = self._thread.submit(choice.workbench).result()
        self._bench.on_frames = self._note_frames
        return self._bench.kind, self._bench.backend.reason

    def start(self, work: Callable[[Workbench], object]) -> None:
        self._frames, self._stopped = 0, False
        self._task = self._thread.submit(work, self._bench)

    def poll(self, stop: bool) -> tuple[int, bool, object]:
        """The frames so far, whether the task is over, and then its result or its exception."""
        self._stopped = stop
        if not wait([self._task], _POLL_SECONDS).done:
            return self._frames, False, None
        return self._frames, True, self._task.exception() or self._task.result()

    def _note_frames(self, frames: int) -> None:
        self._frames = frames
        if self._stopped:
            raise CancelledError
