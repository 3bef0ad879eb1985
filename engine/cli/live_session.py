"""Running live streams from the command line: signals, messages, the status line and the summary."""

from __future__ import annotations

import json
import logging
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from unburn.api.engine import Engine
from unburn.errors import UnburnError, UsageError
from unburn.live.config import Entry
from unburn.live.cue_events import CueEvent
from unburn.live.event_file import EventFile
from unburn.live.stats import log
from unburn.live.stream import LiveStream
from unburn.networks.interface import BatchCounts, NetworkName

from . import complain, exit_status, on_signals
from .live_messages import about, passing_messages
from .live_workers import CLOSING_SECONDS, LoadEngine, Mirror, StreamT, Worker, open_stream
from .report import Report, counted

_POLL_SECONDS = 0.1
_STATUS_SECONDS = 0.5
_SECOND_SIGNAL_SECONDS = 3


class LiveSession:
    def __init__(self, entries: Sequence[Entry], events: str | None, quiet: bool, as_json: bool) -> None:
        self._report, self._quiet, self._as_json, self._events = Report(quiet, as_json=False), quiet, as_json, events
        self._engine: Future[Engine] = Future()
        self._event_file: EventFile | None = None
        self._timeout = min(entry.options.timeout for entry in entries)
        self._signal = 0
        self._give_up_at = float("inf")
        self._entries, self._workers = entries, list[Worker]()
        self._streams = [self._stream(LiveStream, entry) for entry in entries]
        self._own = self._streams.copy()
        self._check_sharing()

    def run(self, load_engine: LoadEngine, processes: int, metrics: str | None) -> int:
        """Gives the exit status."""
        streams, began, shares = self._streams, time.perf_counter(), self._share_out(processes)
        with ExitStack() as stack:
            if metrics is not None:
                from unburn.live.metrics import serving_metrics

                url = stack.enter_context(serving_metrics(streams, self._batches, metrics))
                self._report.say(f"metrics at {url}")
            if self._events:
                self._event_file = EventFile(self._events, self._timeout, lambda: bool(self._signal))
                stack.enter_context(closing(self._event_file))
            stack.enter_context(passing_messages(self._tell))
            stack.callback(self._stop)
            for stream in self._own:  # Before the engine is loaded, so that nothing sent meanwhile is lost.
                stream.start()
            for entries, mirrors in shares:
                worker = Worker(entries, mirrors, load_engine, self._event_file.write if self._event_file else None)
                self._workers.append(stack.enter_context(closing(worker)))
            try:
                loaded = load_engine(len(self._own))
            except BaseException:
                self._engine.cancel()
                raise
            log.info("%s%s", loaded.backend.reason, f", in {len(shares) + 1} processes" if shares else "")
            for worker in self._workers:
                worker.load(loaded.backend.reason)
            stack.enter_context(self._stopping_on_signals())
            self._engine.set_result(loaded)
            with self._status_line() as show_status:
                self._watch(show_status)
            for stream in streams:
                self._summarise(stream, time.perf_counter() - began)
        if self._event_file and self._event_file.fault:
            raise self._event_file.fault
        failures = [exit_status(stream.error) for stream in streams if stream.error]
        if failures:
            return min(failures) if len(failures) == len(streams) else 1
        return 128 + self._signal if self._signal else 0

    def _stream(self, kind: type[StreamT], entry: Entry) -> StreamT:
        return open_stream(kind, entry, self._engine, self._write_event if self._events else None)

    def _share_out(self, processes: int) -> list[tuple[list[Entry], list[Mirror]]]:
        """The streams of each further process. Those on standard input or output stay here."""
        streams, count = self._streams, min(processes, len(self._streams))
        piped = [one.source.url == "pipe:0" or one.sink.url == "pipe:1" for one in streams]
        order = sorted(range(len(streams)), key=lambda index: not piped[index])
        own_count = max(-(-len(streams) // count), sum(piped))
        self._own, others, shares = [streams[index] for index in order[:own_count]], order[own_count:], []
        for indices in filter(None, (others[turn :: count - 1] for turn in range(count - 1))):
            mirrors = [self._stream(Mirror, self._entries[index]) for index in indices]
            shares.append(([self._entries[index] for index in indices], mirrors))
            for index, mirror in zip(indices, mirrors, strict=True):
                streams[index] = mirror
        return shares

    def _batches(self) -> BatchCounts:
        own = self._engine.result().backend.batches if self._engine.done() and not self._engine.cancelled() else {}
        totals: dict[NetworkName, Counter[int]] = {}
        for batches in (own, *(worker.batches for worker in self._workers)):
            for network, sizes in batches.items():
                totals.setdefault(network, Counter()).update(sizes)
        return totals

    def _tell(self, level: int, text: str) -> None:
        (complain if level >= logging.WARNING else self._report.say)(text)

    def _check_sharing(self) -> None:
        streams = self._streams
        printers = sum(stream.sink.url == "pipe:1" for stream in streams)
        if printers > 1 or (printers and (self._as_json or self._events == "-")):
            raise UsageError("Standard output can hold one stream and nothing else; name a file for --events")
        if sum(stream.source.url == "pipe:0" for stream in streams) > 1:
            raise UsageError("Standard input can feed only one stream")
        outputs = [path for stream in streams for path in stream.outputs]
        outputs += [Path(self._events)] if self._events and self._events != "-" else []
        inputs = {Path(stream.source.url).resolve() for stream in streams if stream.source.kind == "file"}
        for path, count in Counter(path.resolve() for path in outputs).items():
            if count > 1 or path in inputs:
                raise UsageError(f"{path}: is named twice; each output needs a name of its own")

    def _write_event(self, event: CueEvent) -> None:
        if self._event_file:
            self._event_file.write(event.as_json())

    def _stop(self) -> None:
        for stream in self._own:
            stream.stop()
        for worker in self._workers:
            worker.stop()

    def _watch(self, show_status: Callable[[], None]) -> None:
        running = self._streams
        while running:
            time.sleep(_POLL_SECONDS)
            show_status()
            stuck = time.monotonic() > self._give_up_at
            for stream in running if stuck else ():
                if stream.running:
                    stream.error = UnburnError(f"{stream.sink.shown}: was not closed, as it takes no more data")
            ended = [stream for stream in running if stuck or not stream.running]
            running = [stream for stream in running if stream not in ended]
            for stream in ended:
                if stream.error:
                    log.error("%s", about(stream.name, stream.error))

    def _summarise(self, stream: LiveStream, seconds: float) -> None:
        stats, error = stream.stats, stream.error or (self._event_file and self._event_file.fault)
        if stats.frames_out or not error:
            parts = counted(stats.frames_out, "frame"), f"{stats.frames_dropped} dropped", counted(stats.cues, "cue")
            tell = complain if stats.frames_dropped else self._report.say
            tell(about(stream.name, f"{', '.join(parts)} -> {stream.sink.shown}"))
        if self._as_json:
            summary = {
                "stream": stream.name,
                "source": stream.source.shown,
                "sink": stream.sink.shown,
                "status": "failed" if error else "done",
                "error": error and about(None, error),
                "frames": stats.frames_out,
                "dropped": stats.frames_dropped,
                "hurried": stats.frames_hurried,
                "cues": stats.cues,
                "source_reconnects": stats.source_reconnects,
                "sink_reconnects": stats.sink_reconnects,
                "seconds": round(seconds, 3),
                "fps": round(stats.frames_out / seconds, 2),
                "device": stream.device if isinstance(stream, Mirror) else self._engine.result().backend.device,
                "decoder": stats.decoder,
                "encoder": stats.encoder,
            }
            if self._event_file and self._events == "-":
                self._event_file.write(json.dumps(summary))
            else:
                print(json.dumps(summary), flush=True)

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def stop(number: int, _: object) -> None:
            now = time.monotonic()
            if not self._signal:
                self._signal, self._give_up_at = number, now + CLOSING_SECONDS
                self._stop()
            elif now > self._give_up_at - CLOSING_SECONDS + _SECOND_SIGNAL_SECONDS:
                self._give_up_at = now

        with on_signals(stop):
            yield

    @contextmanager
    def _status_line(self) -> Iterator[Callable[[], None]]:
        if self._quiet or not sys.stderr.isatty():
            yield lambda: None
            return
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        console = Console(stderr=True)
        with Live(
            console=console, transient=True, refresh_per_second=1 / _STATUS_SECONDS, redirect_stdout=False
        ) as area:
            yield lambda: area.update(Text("\n".join(map(_status, self._streams)), no_wrap=True))


def _status(stream: LiveStream) -> str:
    stats = stream.stats
    fps, latency = stats.recent(time.perf_counter())
    if not stream.running:
        state = "failed" if stream.error else "ended"
    elif not (stats.source_up and stats.sink_up):
        state = f"waiting for the {'sink' if stats.source_up else 'source'}"
    else:
        state = f"{fps:.1f} fps, {1000 * latency:.0f} ms"
    reconnects = counted(stats.source_reconnects + stats.sink_reconnects, "reconnect")
    totals = counted(stats.frames_out, "frame"), f"{stats.frames_dropped} dropped", counted(stats.cues, "cue")
    return about(stream.name, f"{state} | {', '.join((*totals, reconnects))}")
