"""One video's passage through the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain
from types import TracebackType
from typing import Generic, TypeVar, cast

import numpy as np

from unburn.cues.cue import Cue
from unburn.kernels.picture import Box, Picture
from unburn.networks.interface import Backend

from .detect import Detector
from .erase.eraser import Eraser
from .frame import Frame
from .options import StreamOptions
from .read.reader import LineReader
from .ring import Ring, Slot
from .select import Findings, Selector
from .survey import survey
from .track import Track
from .tracker import Tracker
from .transcribe import Transcriber

FrameT = TypeVar("FrameT", bound=Frame)

_LOOK_AHEAD_FRAMES = 120
_LOOK_AHEAD_BYTES = 400_000_000


def _form(picture: Picture) -> object:
    return picture.y.shape, picture.u.shape, picture.bits, picture.shift


class Stream(Generic[FrameT]):
    """Push frames in; they come back in order, cleaned in place, after the look-ahead. For one thread."""

    def __init__(self, backend: Backend, options: StreamOptions) -> None:
        self._backend, self._options = backend, options
        self.kernels = backend.kernels.fork()
        self._transcriber = Transcriber(backend, self.kernels, options.prompt) if options.read else None
        self._findings: dict[Box, Findings] = {}
        self._form: object = None
        self._ring = Ring()
        self._eraser: Eraser | None = None
        self.hurried = False
        """Set it to save time: most frames then take over the last fill. All that is found is still erased."""
        self.on_stage: Callable[[str], None] = lambda stage: None
        """For profilers: hears when the work on a frame turns from detection to `mask`, `fill` and `composite`."""
        self.last_holes: list[Callable[[], np.ndarray] | None] = []
        """For each frame last given back, a call that gives the mask of what was erased from it, if anything was."""

    def __enter__(self) -> Stream[FrameT]:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def survey(self, frames: Iterable[Frame], duration: float) -> None:
        """Learn where logos and subtitles are from a few frames spread over the video, before the first `push`."""
        frames = iter(frames)
        if self._options.regions or (first := next(frames, None)) is None:
            return
        box = first.picture.box
        detector, reader = Detector(self._backend, self.kernels, box), LineReader(self._backend, self.kernels)
        self._findings[box] = survey(chain([first], frames), duration, detector, reader, self.kernels, box)

    def push(self, frame: FrameT) -> list[FrameT]:
        self.last_holes, done = [], []
        if _form(frame.picture) != self._form:
            done = self._drain(frame.time)
            self._begin(frame.picture)
        self._tracker.advance(frame, self._selector.bands)
        if len(self._ring) > self._delay:
            done.append(self._release())
        return done

    def finish(self, end_time: float) -> list[FrameT]:
        """The frames still held. `end_time` is when the last one stops showing."""
        self.last_holes = []
        done = self._drain(end_time)
        if self._transcriber:
            self._transcriber.wait()
        return done

    def cues(self) -> list[Cue]:
        """The cues finished since the last call, in order of their start."""
        return self._transcriber.cues() if self._transcriber else []

    def showing(self) -> list[Cue]:
        """The cues that have begun and been read once; their `end` is infinite. One that has just finished may still be
        among them, so ask for these first and then for `cues`."""
        return self._transcriber.showing if self._transcriber else []

    def close(self) -> None:
        if self._transcriber:
            self._transcriber.close()

    def _begin(self, picture: Picture) -> None:
        options, box = self._options, picture.box
        frame_bytes = sum(int(np.prod(plane.shape)) * plane.dtype.itemsize for plane in picture.planes)
        suited = min(_LOOK_AHEAD_FRAMES, max(8, _LOOK_AHEAD_BYTES // frame_bytes))
        self._delay = suited if options.delay is None else options.delay
        areas = [region.box(box) for region in options.regions]
        detector = Detector(self._backend, self.kernels, box)
        self._tracker = Tracker(detector, self.kernels, self._ring, areas or [box], self._delay)
        self._selector = Selector(box, bool(areas), self._findings.get(box))
        fixed = np.maximum.reduce([area.mask(box) for area in options.erase]) if options.erase else None
        if options.clean:
            self._eraser = Eraser(self._backend, self.kernels, detector, picture, fixed, self._ring, self._subtitles_of)
        self._form = _form(picture)

    def _drain(self, end_time: float) -> list[FrameT]:
        if self._form is None:
            return []
        self._tracker.finish()
        done = [self._release() for _ in range(len(self._ring))]
        if self._transcriber:
            self._transcriber.interrupt(end_time)
        self._form = None
        return done

    def _release(self) -> FrameT:
        slot = self._ring.popleft()
        self._selector.judge(slot, self._ring)
        if self._transcriber:
            self._transcriber.observe(slot, [track for track in slot.tracks if track.is_subtitle])
        if self._eraser:
            self._eraser.clean(slot, self.hurried, self.on_stage)
        for track in slot.tracks:
            track.follows = None  # Or each line would keep all before it alive.
        self.last_holes.append(self._eraser.holes.later_mask() if self._eraser else None)
        return cast(FrameT, slot.frame)

    def _subtitles_of(self, slot: Slot) -> list[Track]:
        return [track for track in (*slot.tracks, *slot.traces) if self._selector.accepts(track, slot, self._ring)]
