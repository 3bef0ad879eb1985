"""Live streams fed from a file in real time, and when each of their frames passed each point."""

from __future__ import annotations

import logging
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from unburn.live.stats import FrameTimes
from unburn.live.stream import LiveStream
from unburn.networks.batching import batched
from unburn.networks.interface import Backend, BatchCounts
from unburn.networks.warm_up import warm_up

from .meters import MeterReading, Meters
from .tracing import Lap, TracedEngine


@dataclass(frozen=True)
class TrialOptions:
    seconds: float
    warm_up: float
    budget_ms: float
    """The p99 from packet to packet up to which a stream counts as real time."""
    nvtx: ModuleType | None = None
    batch_wait_ms: float | None = None


class FrameTrace(NamedTuple):
    times: FrameTimes
    laps: list[Lap]


class LatencyTrial(NamedTuple):
    """All but the readings and the batches are of the time after the warm-up."""

    streams: list[list[FrameTrace]]
    dropped: int
    hurried: int
    readings: list[MeterReading]
    batches: BatchCounts


class _Watched:
    def __init__(self, backend: Backend, clip: Path, output: Path, options: TrialOptions) -> None:
        self._options, self._engine = options, TracedEngine(backend, options.nvtx)
        self.traces: list[FrameTrace] = []
        self._in_warm_up = 0, 0
        # With no one to hear of cues, a stream would not read them.
        self.stream = LiveStream(clip, output, engine=self._engine, on_cue=lambda _: None, on_frame=self._note)

    def lapses(self) -> tuple[int, int]:
        """Frames dropped and frames hurried since the warm-up."""
        stats, (dropped, hurried) = self.stream.stats, self._in_warm_up
        return stats.frames_dropped - dropped, stats.frames_hurried - hurried

    def _note(self, times: FrameTimes) -> None:
        laps, stats = self._engine.laps.pop(times.time), self.stream.stats
        if times.time < self._options.warm_up:
            self._in_warm_up = stats.frames_dropped, stats.frames_hurried
        elif times.time < self._options.warm_up + self._options.seconds:
            self.traces.append(FrameTrace(times, laps))
        else:
            self.stream.stop()


def run_trial(backend: Backend, clip: Path, count: int, options: TrialOptions) -> LatencyTrial:
    warm_up(backend)  # Or the streams would start with a backlog.
    backend = batched(backend, count, options.batch_wait_ms)
    with ExitStack() as stack:
        log = logging.getLogger("unburn.live")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.ERROR)  # Overload is what a search for the limit is after.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unburn-latency-")))
        watched = [_Watched(backend, clip, folder / f"{number}.ts", options) for number in range(count)]
        meters = stack.enter_context(Meters(backend))
        for stream in [stack.enter_context(one.stream) for one in watched]:
            stream.wait()
    dropped, hurried = map(sum, zip(*(one.lapses() for one in watched), strict=True))
    return LatencyTrial([one.traces for one in watched], dropped, hurried, meters.readings, backend.batches)
