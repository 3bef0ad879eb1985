"""The lines of `--events`, to a file or a pipe. As with video, an unread pipe is waited for until a stop."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial

from unburn.errors import UnburnError, UsageError

from .retry import Gone
from .stats import Journal
from .writer import Writer

_STANDARD_OUTPUT = 1


class EventFile:
    def __init__(self, name: str, timeout: float, is_stopped: Callable[[], bool]) -> None:
        self._shown, self._timeout, self._is_stopped = f"--events {name}", timeout, is_stopped
        self.fault: UnburnError | None = None
        """Set once lines are lost. It waits for the end, so that the open cue still reaches the subtitle file."""
        try:  # Unbuffered, or a write that is left behind would hold a lock which Python needs to exit.
            self._file = open(_STANDARD_OUTPUT if name == "-" else name, "ab", 0, closefd=name != "-")  # noqa: SIM115
        except OSError as error:
            raise UsageError(f"{name}: cannot be written: {error.strerror}") from error
        self._lock, self._journal = threading.Lock(), Journal(None)
        self._writer = Writer("unburn-events", self._wait_for_reader)

    def write(self, line: str) -> None:
        with self._lock:
            try:
                if not self.fault:
                    self._writer.do(partial(self._write_all, f"{line}\n".encode()))
            except Gone:
                self.fault = UnburnError(f"{self._shown}: cannot be written: nothing reads it")
            except OSError as error:
                raise UnburnError(f"{self._shown}: cannot be written: {error.strerror}") from error

    def close(self) -> None:
        self._writer.close(self._file.close)

    def _write_all(self, data: bytes) -> None:
        while data:
            data = data[self._file.write(data) :]

    def _wait_for_reader(self, waited: float) -> None:
        if waited > self._timeout:
            if self._is_stopped():
                raise Gone("nothing reads it")
            news = f"has taken no data for {self._timeout:g} s; waiting for it to be read"
            self._journal.warning("events", f"{self._shown}: {news}")
