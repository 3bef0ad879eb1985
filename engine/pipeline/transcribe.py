"""From the selected lines of each frame to finished cues, with the reading and assembly on a thread of their own."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from unburn.cues.cue import Cue
from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array
from unburn.networks.interface import Backend

from .assemble import Assembler, Span
from .detect import level_with
from .read.reader import LineReader
from .ring import Slot
from .track import Track

_FRAMES_PER_READING = 4
_FRAME_STEP = 4
_MOST_READINGS = 3
_SURE = 0.985


@dataclass
class _Shown:
    span: Span
    crop: Array = None
    fused: int = 0
    age: int = 0
    readings: int = 0


class Transcriber:
    def __init__(self, backend: Backend, kernels: Kernels, prompt: bool = False) -> None:
        self._prompt = prompt
        self.showing: list[Cue] = []
        self._kernels, self._worker_kernels = kernels, kernels.fork()
        self._cropper, self._reader = LineReader(backend, kernels), LineReader(backend, self._worker_kernels)
        self._worker = ThreadPoolExecutor(1, "unburn-read")
        self._jobs: deque[Future[None]] = deque()
        self._assembler = Assembler()
        self._shown: dict[Track, _Shown] = {}
        self._cues: deque[Cue] = deque()

    def observe(self, slot: Slot, tracks: Sequence[Track]) -> None:
        """Call for every frame in order, before it is cleaned."""
        picture, time = slot.frame.picture, slot.frame.time
        lines = list(dict.fromkeys(track.part_of or track for track in tracks))
        ended = {track: self._shown.pop(track) for track in list(self._shown) if track not in lines}
        for track in lines:
            if track not in self._shown:
                # Frames in which a line is animated may lie between it and the one that it follows.
                earlier = (shown for old, shown in ended.items() if level_with(old.box, track.box))
                before = ended[track.follows] if track.follows in ended else next(earlier, None)
                span = Span(time, track.box, picture.box, track.ink, before.span if before else None, track.resembles)
                self._shown[track] = _Shown(span)
                self._submit(partial(self._assembler.open, span))
            if track in tracks:
                self._sample(track, self._shown[track], slot)
        self._end(ended, time)

    def interrupt(self, time: float) -> None:
        """End all lines: the video has ended, or has changed its size."""
        self._end(self._shown, time)
        self._shown = {}

    def wait(self) -> None:
        while self._jobs:
            self._jobs.popleft().result()

    def cues(self) -> list[Cue]:
        return [self._cues.popleft() for _ in range(len(self._cues))]

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _sample(self, track: Track, shown: _Shown, slot: Slot) -> None:
        age, shown.age = shown.age, shown.age + 1
        # The first frames of a fade are too faint to help, unless they are all there is.
        too_faint = track.fades_in and age < min(2 * _FRAME_STEP, track.frames // 2)
        if shown.readings == _MOST_READINGS or too_faint or (age % _FRAME_STEP and shown.fused):
            return
        if not shown.fused:
            shown.crop = self._cropper.new_crop(track.box)
        self._cropper.add_to_crop(slot.frame.picture, track.box, shown.crop, shown.fused)
        shown.fused += 1
        if shown.fused == _FRAMES_PER_READING:
            self._hand_over(shown)

    def _hand_over(self, shown: _Shown) -> None:
        self._submit(partial(self._read, shown.span, shown.crop, self._kernels.mark()))
        shown.crop, shown.fused, shown.readings = None, 0, shown.readings + 1

    def _end(self, ended: dict[Track, _Shown], time: float) -> None:
        for track, shown in ended.items():
            if shown.fused:
                self._hand_over(shown)
            shown.span.ink = track.ink
            self._submit(partial(self._assembler.close, shown.span, time))
        if ended:
            self._submit(self._collect)

    def _collect(self) -> None:
        self._cues.extend(self._assembler.finished(in_order=not self._prompt))
        if self._prompt:
            self.showing = self._assembler.showing()

    def _read(self, span: Span, crop: Array, cropped: object) -> None:
        if not any(reading.confidence > _SURE for reading in span.readings):
            self._worker_kernels.wait(cropped)
            span.readings.append(self._reader.read(crop))
            if self._prompt:
                self._assembler.settle(span)
                self._collect()

    def _submit(self, job: Callable[[], None]) -> None:
        while self._jobs and self._jobs[0].done():
            self._jobs.popleft().result()  # Raises here what went wrong there.
        self._jobs.append(self._worker.submit(job))
