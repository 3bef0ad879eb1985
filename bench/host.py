"""What a frame costs the host when a GPU does the pixels. It limits the frames that one process can clean."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, cycle
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from unburn.errors import UsageError
from unburn.kernels.cuda import CudaKernels, DeviceArray
from unburn.media.nvidia.surfaces import DeviceSurface, Layout, SurfacePool
from unburn.networks.interface import Backend
from unburn.pipeline.erase.interface import Effort
from unburn.pipeline.frame import OwnFrame
from unburn.pipeline.options import StreamOptions
from unburn.pipeline.stream import Stream

from .scenes import FPS, pictures

_PICTURES = 16
_WARM_UP_FRAMES = 45
"""By then the line has been read, and its matte is final."""


class FrameCost(NamedTuple):
    seconds: float
    """Without the waits for the GPU."""
    launches: int
    reads: int


@dataclass(frozen=True)
class HostCost:
    """Per frame. The median is a steady frame, and the mean has the detector's sweeps and the decisions too."""

    frames: int
    median_ms: float
    mean_ms: float
    p99_ms: float
    median_launches: float
    median_reads: float


class _Metered(CudaKernels):
    _waited = 0.0

    def block_on(self, stream_or_event: Any) -> None:
        began = time.perf_counter()
        super().block_on(stream_or_event)
        self._waited += time.perf_counter() - began

    def spent(self) -> FrameCost:
        return FrameCost(time.perf_counter() - self._waited, self.launches, self.reads)


def measure_host(backend: Backend, size: tuple[int, int], frames: int, delay: int, effort: Effort) -> HostCost:
    with standing_line(backend, size, StreamOptions(delay=delay, effort=effort)) as push:
        seconds, launches, reads = np.array(time_frames(push, frames)).T
    median, p99 = np.percentile(1000 * seconds, (50, 99)).tolist()
    return HostCost(frames, median, 1000 * float(seconds.mean()), p99, *np.median((launches, reads), 1).tolist())


def time_frames(push: Callable[[], FrameCost], frames: int) -> list[FrameCost]:
    return [push() for _ in range(frames)]


@contextmanager
def standing_line(backend: Backend, size: tuple[int, int], options: StreamOptions) -> Iterator[Callable[[], FrameCost]]:
    """A call that cleans the next frame of a warm stream: one subtitle over a pan, in surfaces as NVDEC gives them."""
    if backend.device == "cpu":
        raise UsageError(f"The host's share is measured on a GPU, and this would run on: {backend.reason}")
    source = cast(CudaKernels, backend.kernels).fork()
    queue = _Metered(source.gpu)
    form, pool = Layout(*size, 420, 8, hardware=True), SurfacePool(source)
    originals = [_uploaded(source, form, rgb) for rgb in pictures(*size, _PICTURES)]
    order, clock = cycle(originals + originals[-2:0:-1]), count(0.0, 1 / FPS)
    held: dict[float, DeviceSurface] = {}

    def push() -> FrameCost:
        surface = pool.take(form)
        source.copy(next(order), surface.buffer)
        surface.ready, now = source.mark(), next(clock)
        held[now], before = surface, queue.spent()
        queue.wait(surface.ready)
        for frame in stream.push(OwnFrame(now, surface.picture)):
            done = held.pop(frame.time)
            done.ready = queue.mark()
            done.release()
        after = queue.spent()
        return FrameCost(after.seconds - before.seconds, after.launches - before.launches, after.reads - before.reads)

    with Stream[OwnFrame](backend, options, queue) as stream:
        for _ in range(_WARM_UP_FRAMES + (options.delay or 0)):
            push()
        if not any(stream.renderer.last_holes):
            raise UsageError(f"No subtitle is found in a picture of {size[0]}x{size[1]}; name a larger --size")
        yield push


def _uploaded(queue: CudaKernels, form: Layout, rgb: np.ndarray) -> DeviceArray:
    planar = Layout(form.width, form.height, 420, 8).picture(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).ravel())
    staged, buffer = np.empty(form.samples, np.uint8), queue.empty([form.samples], np.uint8)
    for plane, target in zip(planar.planes, form.picture(staged).planes, strict=True):
        target[...] = plane
    queue.upload(staged, buffer)
    return buffer
