"""Erasing within a bound on latency. A frame is either cleaned or dropped; none goes round the engine."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator

from unburn.media.transcode import awaited
from unburn.pipeline.stream import Stream

from .cue_events import CueEvent, CueWatch
from .decoding import Decoded, LiveFrame
from .encoding import Cleaned
from .receiver import Ended
from .stats import Journal, LiveStats

_HURRY_SHARE = 0.25
"""Of the bound."""
_LONGEST_HOLE_SECONDS = 1.0
_WARNING_SECONDS = 30.0


class Cleaning:
    def __init__(
        self, stream: Stream[LiveFrame], max_latency: float, name: str | None, stats: LiveStats, journal: Journal
    ) -> None:
        self._stream, self._bound, self._stats, self._journal = stream, max_latency, stats, journal
        self._watch = CueWatch(stream, name)
        self._end = self._last_cleaned = self._warned_at = -math.inf
        self._dropped = 0

    def run(self, items: Iterator[Decoded], write: Callable[[Cleaned], None], tell: Callable[[CueEvent], None]) -> None:
        for item in items:
            began, frames = time.perf_counter(), []
            if isinstance(item, LiveFrame):
                frames = self._push(item, began - item.due)
            elif isinstance(item, Ended):
                frames = self._stream.finish(self._end)
            for frame in frames:
                frame.surface.ready = self._stream.kernels.mark()
                frame.times.cleaning, frame.times.cleaned = began, time.perf_counter()
                write(frame)
            if not (item is None or isinstance(item, LiveFrame)):
                write(item)
            update, events = self._watch.poll()
            if update:
                write(update)
            for event in events:
                tell(event)
            self._warn_of_drops(began)

    def _push(self, frame: LiveFrame, late: float) -> list[LiveFrame]:
        self._end = frame.end
        if late > self._bound and frame.time - self._last_cleaned < _LONGEST_HOLE_SECONDS:
            self._stats.frames_late += 1
            frame.surface.release()
            return []
        self._last_cleaned, self._stream.renderer.hurried = frame.time, late > _HURRY_SHARE * self._bound
        self._stats.frames_hurried += self._stream.renderer.hurried
        return self._stream.push(awaited(frame, self._stream.kernels))

    def _warn_of_drops(self, now: float) -> None:
        dropped = self._stats.frames_late + self._stats.frames_skipped
        if dropped > self._dropped and now > self._warned_at + _WARNING_SECONDS:
            self._dropped, self._warned_at = dropped, now
            advice = "try a faster --preset, a --region, or a higher --max-latency"
            self._journal.warning("drops", f"cannot keep up, and is dropping frames ({dropped} so far); {advice}")
