"""`Engine.cleaner`: frames in, cleaned frames and finished cues out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unburn.cues.cue import Cue
from unburn.errors import UsageError
from unburn.kernels.cuda import CudaKernels, DeviceArray, device_view
from unburn.kernels.cuda.foreign import is_on_gpu
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Picture
from unburn.pipeline.stream import Stream

from .frame_formats import FORMATS, Format, as_picture, as_rgb, check_frame, is_rgb

_ASSUMED_FRAME_SECONDS = 1 / 25


class _Pair(NamedTuple):
    array: Any
    """In the format and the kind of memory that it came in."""
    time: float


class Cleaned(_Pair):
    mask: np.ndarray | None = None
    """With `masks=True`: booleans of the picture's height and width, in host memory, true where it was changed."""


class _HeldFrame:
    """`array` is on the stream's device. `result` is what the caller gets, and `host` its values if they lie apart."""

    def __init__(
        self, kernels: Kernels, form: Format, time: float, array: Array, result: Any, host: np.ndarray | None
    ) -> None:
        self._kernels, self._form, self._array, self._result, self._host = kernels, form, array, result, host
        self._changed = False
        self._before: Picture | None = None
        self.time = time
        if is_rgb(form):
            self.picture = Picture(*kernels.zeros((3, *array.shape[:2]), np.uint8))
            kernels.from_rgb(as_rgb(array, form), self.picture)
        else:
            self.picture = as_picture(array, form)

    def writable(self) -> Picture:
        if is_rgb(self._form) and not self._changed:
            self._before = self.picture.copied(self._kernels)
        self._changed = True
        return self.picture

    def delivered(self) -> Cleaned:
        if self._before:
            self._kernels.to_rgb(self.picture, self._before, as_rgb(self._array, self._form))
        if self._changed and self._host is not None:
            self._host[...] = self._kernels.download(self._array)
        return Cleaned(self._result, self.time)


class Cleaner:
    """One video's frames on their way through an engine. Made by `Engine.cleaner`; for one thread at a time."""

    def __init__(self, stream: Stream[_HeldFrame], form: Format, in_place: bool) -> None:
        self._stream, self._form, self._in_place = stream, form, in_place
        self._gpu = stream.kernels if isinstance(stream.kernels, CudaKernels) else None
        self._borrowed: dict[float, int] = {}
        self._last_time, self._last_step = -math.inf, _ASSUMED_FRAME_SECONDS
        self._ended: str | None = None

    def __enter__(self) -> Cleaner:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def push(self, frame: Any, time: float) -> list[Cleaned]:
        """Take the next frame, which shows from `time` in seconds, and give back those that are done, in order."""
        self._check_open()
        time = float(time)
        if not self._last_time < time < math.inf:
            after = f" and later than the last frame's, {self._last_time:g}" if self._last_time > -math.inf else ""
            raise UsageError(f"a frame's time must be a finite number{after}; this one's is {time:g}")
        held = self._from_gpu(frame, time) if is_on_gpu(frame) else self._from_host(frame, time)
        done = self._stream.push(held)
        if self._last_time > -math.inf:
            self._last_step = time - self._last_time
        self._last_time = time
        return self._delivered(done)

    def finish(self, end: float | None = None) -> list[Cleaned]:
        """Give back the frames still held, and end the open cues at `end`: by default, one frame after the last."""
        self._check_open()
        end = self._last_time + self._last_step if end is None else float(end)
        if self._last_time > -math.inf and not self._last_time < end < math.inf:
            raise UsageError(f"the end, {end:g}, must be later than the last frame's time, {self._last_time:g}")
        self._ended = "finished"
        return self._delivered(self._stream.finish(end))

    def cues(self) -> list[Cue]:
        """The cues finished since the last call. Reading runs behind the frames; after `finish`, all are here."""
        return self._stream.cues()

    def close(self) -> None:
        """Stop the reading thread. Frames that are still held are not given back."""
        self._ended = "closed"
        self._stream.close()
        if self._gpu:
            self._gpu.synchronize()

    def _check_open(self) -> None:
        if self._ended:
            raise UsageError(f"this cleaner is {self._ended}; ask the engine for another")

    def _from_host(self, frame: Any, time: float) -> _HeldFrame:
        if isinstance(frame, np.ndarray):
            given = frame
        elif hasattr(frame, "__dlpack__"):
            given = np.from_dlpack(frame)
        else:
            raise UsageError(f"a frame is a NumPy array or a tensor, not {type(frame).__name__}")
        check_frame(given, self._form)
        if self._in_place and not given.flags.writeable:
            raise UsageError("a read-only frame cannot be cleaned in place")
        kernels, host = self._stream.kernels, given if self._in_place else given.copy()
        array: Array = host
        if self._gpu:
            array = self._gpu.empty(host.shape, host.dtype)
            kernels.upload(host, array)
        result = frame if self._in_place else host
        held = _HeldFrame(kernels, self._form, time, array, result, host if self._gpu else None)
        self._borrow(given.ctypes.data, time)
        return held

    def _from_gpu(self, frame: Any, time: float) -> _HeldFrame:
        if not self._gpu:
            raise UsageError("the frame is in GPU memory, and the engine runs on the CPU; copy it to the host first")
        try:
            given = device_view(frame, self._gpu)
        except (TypeError, ValueError) as error:
            raise UsageError(str(error)) from error
        check_frame(given, self._form)
        array: DeviceArray = given
        if not self._in_place:
            array = self._gpu.empty(given.shape, given.dtype)
            self._gpu.copy(given, array)
            self._gpu.synchronize()  # From here on the caller's buffer is the caller's again, whatever may fail.
            self._gpu.lend(array)
        held = _HeldFrame(self._gpu, self._form, time, array, frame if self._in_place else array, None)
        self._borrow(given.address, time)
        return held

    def _borrow(self, address: int, time: float) -> None:
        if not self._in_place:
            return
        if address in self._borrowed.values():
            raise UsageError("this buffer is still being cleaned in place; use another, or delay=0, or in_place=False")
        self._borrowed[time] = address

    def _delivered(self, frames: Sequence[_HeldFrame]) -> list[Cleaned]:
        done = [frame.delivered() for frame in frames]
        for frame, cleaned in zip(frames, done, strict=True):
            if frame.time in (changes := self._stream.renderer.last_changes):
                cleaned.mask = changes[frame.time].over(frame.picture.box)
            self._borrowed.pop(frame.time, None)
        if self._gpu and done:
            self._gpu.synchronize()
        return done


def check_options(form: Format, delay: int | None, clean: bool, read: bool) -> None:
    if form not in FORMATS:
        raise UsageError(f"unknown format {form!r}: choose {', '.join(FORMATS)}")
    if delay is not None and not (isinstance(delay, int | np.integer) and delay >= 0):
        raise UsageError(f"the delay is a number of frames, 0 or more, not {delay!r}")
    if not (clean or read):
        raise UsageError("clean=False with read=False leaves nothing to do")
