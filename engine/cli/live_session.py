"""Running live streams from the command line: signals, messages, the status line and the summary."""

from __future__ import annotations

import json
import logging
import re
import sys
import time
import warnings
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
from unburn.networks.interface import BatchCounts

from . import complain, exit_status, on_signals
from .report import Report, counted

_POLL_SECONDS = 0.1
_STATUS_SECONDS = 0.5
_CLOSING_SECONDS = 30
_SECOND_SIGNAL_SECONDS = 3


class _Messages(logging.Handler):
    def __init__(self, report: Report) -> None:
        super().__init__()
        self._report = report

    def emit(self, record: logging.LogRecord) -> None:
        (complain if record.levelno >= logging.WARNING else self._report.say)(record.getMessage())


class LiveSession:
    def __init__(self, entries: Sequence[Entry], events: str | None, quiet: bool, as_json: bool) -> None:
        self._report, self._quiet, self._as_json, self._events = Report(quiet, as_json=False), quiet, as_json, events
        self._engine: Future[Engine] = Future()
        self._event_file: EventFile | None = None
        self._timeout = min(entry.options.timeout for entry in entries)
        self._signal = 0
        self._give_up_at = float("inf")
        self._streams = [self._stream(entry) for entry in entries]
        self._check_sharing()

    def run(self, load_engine: Callable[[], Engine], metrics: str | None) -> int:
        """Gives the exit status."""
        streams, began = self._streams, time.perf_counter()
        batches: BatchCounts = {}
        with ExitStack() as stack:
            if metrics is not None:
                from unburn.live.metrics import serving_metrics

                url = stack.enter_context(serving_metrics(streams, lambda: batches, metrics))
                self._report.say(f"metrics at {url}")
            if self._events:
                self._event_file = EventFile(self._events, self._timeout, lambda: bool(self._signal))
                stack.enter_context(closing(self._event_file))
            stack.enter_context(self._printing_messages())
            stack.callback(self._stop)
            for stream in streams:  # Before the engine is loaded, so that nothing sent meanwhile is lost.
                stream.start()
            try:
                loaded = load_engine()
            except BaseException:
                self._engine.cancel()
                raise
            stack.enter_context(self._stopping_on_signals())
            batches = loaded.backend.batches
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

    def _stream(self, entry: Entry) -> LiveStream:
        try:
            return LiveStream(
                entry.source,
                entry.sink,
                entry.subtitles,
                options=entry.options,
                engine=self._engine.result,
                name=entry.name,
                on_cue=self._write_event if self._events else None,
            )
        except UsageError as error:
            raise UsageError(_about(entry.name, error)) from None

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
        for stream in self._streams:
            stream.stop()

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
                    log.error("%s", _about(stream.name, stream.error))

    def _summarise(self, stream: LiveStream, seconds: float) -> None:
        stats, error = stream.stats, stream.error or (self._event_file and self._event_file.fault)
        if stats.frames_out or not error:
            parts = counted(stats.frames_out, "frame"), f"{stats.frames_dropped} dropped", counted(stats.cues, "cue")
            tell = complain if stats.frames_dropped else self._report.say
            tell(_about(stream.name, f"{', '.join(parts)} -> {stream.sink.shown}"))
        if self._as_json:
            summary = {
                "stream": stream.name,
                "source": stream.source.shown,
                "sink": stream.sink.shown,
                "status": "failed" if error else "done",
                "error": error and _about(None, error),
                "frames": stats.frames_out,
                "dropped": stats.frames_dropped,
                "hurried": stats.frames_hurried,
                "cues": stats.cues,
                "source_reconnects": stats.source_reconnects,
                "sink_reconnects": stats.sink_reconnects,
                "seconds": round(seconds, 3),
                "fps": round(stats.frames_out / seconds, 2),
                "device": self._engine.result().backend.device,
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
                self._signal, self._give_up_at = number, now + _CLOSING_SECONDS
                self._stop()
            elif now > self._give_up_at - _CLOSING_SECONDS + _SECOND_SIGNAL_SECONDS:
                self._give_up_at = now

        with on_signals(stop):
            yield

    @contextmanager
    def _printing_messages(self) -> Iterator[None]:
        handler, level, propagate = _Messages(self._report), log.level, log.propagate
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.propagate = False
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_without_values
                yield
        finally:
            log.removeHandler(handler)
            log.setLevel(level)
            log.propagate = propagate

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


def _show_without_values(message: Warning | str, *_: object, **__: object) -> None:
    """PyAV lists the options that FFmpeg had no use for, and one of them may hold a password."""
    text, _brace, options = str(message).partition("{")
    log.warning("%s%s", text, ", ".join(re.findall(r"(?:^|, )'(\w+)': ", options)))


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
    return _about(stream.name, f"{state} | {', '.join((*totals, reconnects))}")


def _about(name: str | None, news: object) -> str:
    unforeseen = isinstance(news, Exception) and not isinstance(news, UnburnError)
    return (f"{name}: " if name else "") + (f"failed with {type(news).__name__}: {news}" if unforeseen else str(news))
