"""Live streams in further processes. One interpreter runs one thread at a time, and cannot keep a GPU busy."""

from __future__ import annotations

import math
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from copy import copy
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, TypeVar

import cv2

from unburn.api.engine import Engine
from unburn.errors import UnburnError, UsageError
from unburn.kernels.cuda import CudaError, open_gpu
from unburn.live.config import Entry
from unburn.live.cue_events import CueEvent
from unburn.live.stats import log
from unburn.live.stream import LiveStream
from unburn.networks.backend import gpu_ordinal
from unburn.networks.interface import MOST_IN_BATCH, BatchCounts

from .live_messages import about, passing_messages

CLOSING_SECONDS = 30
_STATE_SECONDS = 0.2
_GPU_BYTES_PER_PROCESS = 3 << 30
"""For its context, its engines and its streams' frames."""

LoadEngine = Callable[[int], Engine]
"""For so many streams. It crosses to other processes, so it must pickle."""
StreamT = TypeVar("StreamT", bound=LiveStream)


def process_count(streams: int, device: str) -> int:
    """On a GPU, one for each full batch of streams. On a CPU the time goes to libraries, which use every core."""
    if streams <= MOST_IN_BATCH or (ordinal := gpu_ordinal(device)) is None:
        return 1
    try:
        room = open_gpu(ordinal).total_memory // _GPU_BYTES_PER_PROCESS
    except CudaError:
        return 1
    return max(1, min(math.ceil(streams / MOST_IN_BATCH), cv2.getNumberOfCPUs(), room))


def open_stream(
    kind: type[StreamT], entry: Entry, engine: Future[Engine], on_cue: Callable[[CueEvent], None] | None
) -> StreamT:
    source, sink, subtitles, name = entry.source, entry.sink, entry.subtitles, entry.name
    try:
        return kind(source, sink, subtitles, options=entry.options, engine=engine.result, name=name, on_cue=on_cue)
    except UsageError as error:
        raise UsageError(about(name, error)) from None


class _StreamState(NamedTuple):
    running: bool
    error: UnburnError | None
    stats: dict[str, Any]


class Mirror(LiveStream):
    """Shows what a stream in another process does. That one is started and stopped through its `Worker`."""

    is_running = True
    device: str | None = None

    @property
    def running(self) -> bool:
        return self.is_running


class Worker:
    def __init__(
        self,
        entries: Sequence[Entry],
        mirrors: Sequence[Mirror],
        load_engine: LoadEngine,
        write_event: Callable[[str], None] | None,
    ) -> None:
        """Its sources are read from now on."""
        self._mirrors, self._write_event, self._usual_path = mirrors, write_event, ""
        self.batches: BatchCounts = {}
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs, entries, load_engine, bool(write_event)))
        self._process.start()
        theirs.close()
        self._fault: UnburnError | None = None
        threading.Thread(target=self._listen, name="unburn-worker", daemon=True).start()

    def load(self, usual_path: str) -> None:
        """Call once this process has its engine: all that had to be built is then in the cache."""
        self._usual_path = usual_path
        self._send("load")

    def stop(self) -> None:
        self._send("stop")

    def close(self) -> None:
        """Whatever it is still doing is given up."""
        self._process.kill()
        self._process.join()

    def _send(self, order: str) -> None:
        with suppress(OSError):
            self._connection.send(order)

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                kind, *news = self._connection.recv()
                getattr(self, f"_on_{kind}")(*news)
        for mirror in self._mirrors:
            if mirror.is_running:
                mirror.error, mirror.is_running = UnburnError("its process has ended unexpectedly"), False

    def _on_message(self, level: int, text: str) -> None:
        log.log(level, "%s", text)

    def _on_engine(self, device: str, path: str) -> None:
        for mirror in self._mirrors:
            mirror.device = device
        if path != self._usual_path:
            log.warning("%s", about(", ".join(str(mirror.name) for mirror in self._mirrors), path))

    def _on_event(self, line: str) -> None:
        try:
            if self._write_event and not self._fault:
                self._write_event(line)
        except UnburnError as error:
            self._fault = error
            self.stop()

    def _on_state(self, states: Sequence[_StreamState], batches: BatchCounts) -> None:
        self.batches = batches
        for mirror, state in zip(self._mirrors, states, strict=True):
            if mirror.is_running:
                vars(mirror.stats).update(state.stats)
                mirror.error, mirror.is_running = mirror.error or state.error or self._fault, state.running


def _work(connection: Connection, entries: Sequence[Entry], load_engine: LoadEngine, has_events: bool) -> None:
    """A worker's process. A terminal or systemd signals every process, but only the first decides when to stop."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        with suppress(AttributeError):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    sending, engine = threading.Lock(), Future[Engine]()
    batches: dict[Any, Any] = {}

    def send(*news: object) -> None:
        with sending, suppress(OSError):
            connection.send(news)

    def load() -> None:
        try:
            loaded = load_engine(len(entries))
        except Exception as error:  # It becomes the error of each stream.
            return engine.set_exception(error)
        send("engine", loaded.backend.device, loaded.backend.reason)
        batches.update(loaded.backend.batches)
        engine.set_result(loaded)

    on_cue = (lambda event: send("event", event.as_json())) if has_events else None
    streams = [open_stream(LiveStream, entry, engine, on_cue) for entry in entries]
    give_up_at, is_running = math.inf, True
    with passing_messages(partial(send, "message")):
        for stream in streams:
            stream.start()
        while is_running and time.monotonic() < give_up_at:
            order = _order(connection)
            if order == "load" and engine.set_running_or_notify_cancel():
                threading.Thread(target=load, name="unburn-load", daemon=True).start()
            elif order == "stop":
                give_up_at = min(give_up_at, time.monotonic() + CLOSING_SECONDS)
                engine.cancel()
                for stream in streams:
                    stream.stop()
            states = list(map(_state, streams))
            send("state", states, batches.copy())
            is_running = any(state.running for state in states)


def _order(connection: Connection) -> str | None:
    try:
        return connection.recv() if connection.poll(_STATE_SECONDS) else None
    except (EOFError, OSError):  # The first process is gone.
        time.sleep(_STATE_SECONDS)
        return "stop"


def _state(stream: LiveStream) -> _StreamState:
    running, error = stream.running, stream.error  # In this order, so that one that has ended shows all it has done.
    kind = UsageError if isinstance(error, UsageError) else UnburnError
    stats = {name: copy(value) for name, value in vars(stream.stats).items()}
    return _StreamState(running, kind(about(None, error)) if error else None, stats)
