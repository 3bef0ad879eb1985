"""Frames in, evidence out."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box
from unburn.media.spans import Span
from unburn.networks.interface import Backend

from ..areas import Region, in_force
from ..detect.open import open_detector
from ..detect.working_size import WorkingSize
from ..frame import Frame
from .evidence import Evidence, Sighting, Track
from .follower import Follower
from .history import HISTORY_FRAMES, History
from .linking import link
from .sampling import Sampler, Samples
from .tracker import Tracker

_SETTLED_SECONDS = 4.0
"""After its end, nothing joins a track any more."""
_LONGEST_WAIT_FOR_READING = 1.5
_USUAL_STEP = 0.04


class Analyser:
    """For one video, on one thread. It keeps no frame, only small copies of the last few."""

    def __init__(self, backend: Backend, kernels: Kernels, regions: Sequence[Region] = (), read: bool = True) -> None:
        self._kernels, self._regions = kernels, regions
        self._detector = open_detector(backend, kernels)
        self._sampler = Sampler(backend, kernels) if read else None
        self._size: WorkingSize | None = None
        self._tracker: Tracker
        self._numbers = count()
        self._ended: list[tuple[Sighting, Samples | None]] = []
        self._settled: list[Track] = []
        self._shots: list[float] = []
        self._span, self._step = Span(math.inf, -math.inf), _USUAL_STEP
        self.revision = 0
        """Rises whenever a line comes, goes, or is seen anew."""

    def take(self, frame: Frame, horizon: int = HISTORY_FRAMES) -> None:
        """`horizon` is a stream's delay in frames. A short one costs time, as lines must be found at once."""
        picture, time = frame.picture, frame.time
        if self._size and self._size.full != picture.box:
            self.interrupt(time)
        size = self._size or WorkingSize(picture.box)
        if not self._size:
            self._history = History(self._kernels, size)
        else:
            self._step = time - self._history.now.time
        if self._history.add(picture, time, self._tracker.measure if self._size else None).starts_shot:
            self._shots.append(time)
        if not self._size:
            self._size, self._tracker = (
                size,
                Tracker(self._detector, self._kernels, self._history, self._numbers, min(horizon, HISTORY_FRAMES)),
            )
        self._span = Span(min(self._span.start, time), time + self._step)
        ended = self._tracker.advance(self._areas(size, time))
        self._keep(ended, size)
        lines, index = self._tracker.open, self._history.now.index
        self.revision += bool(ended) or any(line.last_detected == index or line.frames <= 3 for line in lines)
        if self._sampler:
            self._sampler.take(lines, picture, time, size)

    def interrupt(self, end: float) -> None:
        """End all lines, and wait for their readings: the video has ended, or has changed its size."""
        if size := self._size:
            self._keep(self._tracker.finish(end, self._areas(size, self._history.now.time)), size)
            self._size, self._span = None, Span(self._span.start, end)
            self.revision += 1
        if self._sampler:
            self._sampler.open = {}
            self._sampler.wait()

    def evidence(self) -> Evidence:
        showing = (
            [(line.sighting(self._size, self._step), self._samples(line)) for line in self._tracker.open]
            if self._size
            else []
        )
        overdue = self._span.end - _LONGEST_WAIT_FOR_READING
        # Before the readings are taken, so that none that arrives meanwhile counts as there.
        unread = [samples.start for _, samples in self._ended if samples and not samples.is_done]
        unread += [
            samples.start for _, samples in showing if samples and not samples.readings and samples.start > overdue
        ]
        self._ended = [(_read(*pair), None) if not pair[1] or pair[1].is_done else pair for pair in self._ended]
        tracks = link(_read(*pair) for pair in (*self._ended, *showing))
        limit = min([self._span.end, *unread]) - _SETTLED_SECONDS
        if settled := [track for track in tracks if track.span.end < limit]:
            numbers = {seen.number for track in settled for seen in track.sightings}
            self._ended = [pair for pair in self._ended if pair[0].number not in numbers]
        every = sorted((*self._settled, *tracks), key=lambda track: track.span.start)
        self._settled += settled
        return Evidence(tuple(every), tuple(self._shots), self._span, min(unread, default=math.inf))

    def forget(self, needed: float, remembered: float, most: int) -> None:
        """So that a stream can run for ever. Of the tracks that ended before `needed`, it keeps the `most` latest that
        ended after `remembered`."""
        past = [track for track in self._settled if remembered < track.span.end < needed][-most:]
        self._settled = past + [track for track in self._settled if track.span.end >= needed]
        self._shots = self._shots[max(0, bisect_left(self._shots, needed) - 1) :]

    def close(self) -> None:
        if self._sampler:
            self._sampler.close()

    def _areas(self, size: WorkingSize, time: float) -> list[Box]:
        return [size.reduced(region.box(size.full)) for region in in_force(self._regions, time)] or [size.small]

    def _samples(self, line: Follower) -> Samples | None:
        return self._sampler.open.get(line) if self._sampler and not line.coasts else None

    def _keep(self, ended: Sequence[Follower], size: WorkingSize) -> None:
        for line in ended:
            samples = self._sampler.end(line, self._history) if self._sampler else None
            self._ended.append((line.sighting(size, self._step), samples))


def _read(seen: Sighting, samples: Samples | None) -> Sighting:
    return replace(seen, readings=tuple(samples.readings), paint=samples.paint) if samples and samples.jobs else seen
