"""An engine that notes when each frame enters each stage of cleaning."""

from __future__ import annotations

import time
from itertools import pairwise
from types import ModuleType
from typing import Any, NamedTuple, cast

from unburn.api.engine import Engine
from unburn.kernels.cuda import CudaKernels
from unburn.networks.interface import Backend
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.stream import Stream


class Lap(NamedTuple):
    """In seconds of `time.perf_counter`."""

    stage: str
    start: float
    end: float


class TracedEngine(Engine):
    """For one stream; any number of them share a backend."""

    def __init__(self, backend: Backend, nvtx: ModuleType | None = None) -> None:
        self.backend, self._nvtx = backend, nvtx
        self.laps: dict[float, list[Lap]] = {}
        """By the frame's time."""

    def stream(self, options: StreamOptions | None = None) -> Stream[Any]:
        return _TracedStream(self.backend, options or StreamOptions(), self.laps, self._nvtx)


class _TracedStream(Stream[Any]):
    def __init__(
        self, backend: Backend, options: StreamOptions, laps: dict[float, list[Lap]], nvtx: ModuleType | None
    ) -> None:
        super().__init__(backend, options)
        self._laps, self._nvtx = laps, nvtx
        self._clock = _HostClock() if backend.device == "cpu" else _DeviceClock(cast(CudaKernels, self.kernels))
        self._stages: list[str] = []
        self.renderer.on_stage = self._enter

    def push(self, frame: Any) -> list[Any]:
        self._enter("detect")
        done = super().push(frame)
        self._clock.mark()
        if self._nvtx:
            self._nvtx.pop_range()
        spans = pairwise(self._clock.times())
        self._laps[frame.time] = [Lap(stage, *span) for stage, span in zip(self._stages, spans, strict=True)]
        self._stages = []
        return done

    def _enter(self, stage: str) -> None:
        if self._nvtx:
            if self._stages:
                self._nvtx.pop_range()
            self._nvtx.push_range(stage)
        self._stages.append(stage)
        self._clock.mark()


class _HostClock:
    def __init__(self) -> None:
        self._marks: list[float] = []

    def mark(self) -> None:
        self._marks.append(time.perf_counter())

    def times(self) -> list[float]:
        marks, self._marks = self._marks, []
        return marks


class _DeviceClock:
    """CUDA events, since a call returns long before the GPU has done its work."""

    def __init__(self, queue: CudaKernels) -> None:
        self._queue = queue
        self._marks: list[Any] = []

    def mark(self) -> None:
        self._marks.append(self._queue.gpu.event_after(self._queue.stream, timed=True))

    def times(self) -> list[float]:
        """Waits for the last mark, as the encoder would have to, and counts back from it."""
        marks, self._marks = self._marks, []
        with self._queue.gpu:
            last = marks[-1].thing
            last.synchronize()
            now = time.perf_counter()
            return [now - last.time_since(mark.thing) / 1000 for mark in marks]
