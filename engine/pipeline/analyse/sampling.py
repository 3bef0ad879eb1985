"""Reading each line from the mean of a few of its frames, and measuring its paint, on a thread of its own."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box, Picture
from unburn.networks.interface import Backend

from ..detect.interface import SURE
from ..detect.working_size import WorkingSize
from ..geometry import padded, thickness
from ..plan.overlays import Paint
from ..read.interface import Reading
from ..read.open import open_reader
from .follower import Follower
from .history import History
from .ink import Ink
from .paint import Swatch

_FRAMES_PER_READING = 4
_SECONDS_BETWEEN_FRAMES = 0.06
_MARGINS = (0, -0.07, 0.04, -0.12)
"""For each reading, in line thicknesses: a busy ground misleads the detector about a line's height."""
_HOPELESS, _FAIR, _SURE = 0.6, 0.97, 0.985
_FAINT = 0.2
"""Of the contrast in luma."""
_SECONDS_BETWEEN_MOVING_READINGS = 0.4
_MOST_AT_ONCE = 10
"""Of the lines that come in one frame. More are a page, of which the boldest are read."""
_MOST_QUEUED = 64


@dataclass
class Samples:
    start: float
    box: Box
    template: Ink
    """The follower's when the crop was begun."""
    crop: Array = None
    fused: int = 0
    last_time: float = -math.inf
    readings: list[Reading] = field(default_factory=list)
    jobs: list[Future[None]] = field(default_factory=list)
    tries_both: bool = True
    """The plain line and the clean one, until the second has read worse than the first."""
    painted: Ink | None = None
    """The follower's when its swatch was taken."""
    swatch: Swatch | None = None
    paint: Paint | None = None

    @property
    def is_done(self) -> bool:
        return all(job.done() for job in self.jobs)


class Sampler:
    def __init__(self, backend: Backend, kernels: Kernels) -> None:
        self._kernels, self._worker_kernels = kernels, kernels.fork()
        self._cropper, self._reader = open_reader(backend, kernels), open_reader(backend, self._worker_kernels)
        self._worker = ThreadPoolExecutor(1, "unburn-read")
        self._queued: deque[Future[None]] = deque()
        self.open: dict[Follower, Samples | None] = {}
        """`None` for the lines that are not read."""

    def take(self, followers: Sequence[Follower], picture: Picture, time: float, size: WorkingSize) -> None:
        """Call for each frame with the lines that it shows, after `end` for those that it no longer does."""
        new = [follower for follower in followers if follower not in self.open]
        new.sort(key=lambda follower: thickness(follower.box) * follower.ink.contrast, reverse=True)
        self.open = {follower: self.open.get(follower) for follower in followers}
        self.open |= {
            follower: Samples(follower.start, size.enlarged(follower.box), follower.ink)
            for follower in new[:_MOST_AT_ONCE]
        }
        for follower, samples in self.open.items():
            if samples and samples.box != (box := size.enlarged(follower.box)):
                samples = self.open[follower] = Samples(follower.start, box, follower.ink)
            if not samples or follower.coasts or follower.likeness.dim or len(samples.jobs) >= len(_MARGINS):
                continue
            if samples.template is not follower.ink and follower.first_likeness.dim and not samples.jobs:
                samples.template, samples.fused = follower.ink, 0  # The frames so far were a fade's.
            if not samples.fused or time - samples.last_time > _SECONDS_BETWEEN_FRAMES:
                samples.last_time = time
                # As late as the first reading allows; but a picture's first frame may be all that there is.
                is_due = samples.fused % 2 or not follower.last
                if is_due and (samples.swatch or samples.painted is not follower.ink) and follower.confidence > SURE:
                    strokes = follower.strokes.mask, size.enlarged(follower.patch)
                    samples.swatch, samples.painted = (
                        Swatch(self._kernels, picture, samples.box, *strokes),
                        follower.ink,
                    )
                box = padded(samples.box, 0, _MARGINS[len(samples.jobs)])
                self._add(samples, picture, box, follower.characters)

    def end(self, follower: Follower, history: History) -> Samples | None:
        """A line in motion is read only now and then, and in its last frame."""
        samples = self.open.get(follower)
        if follower.in_crowd:
            return samples
        if follower not in self.open and follower.has_stood and (frame := history.at(follower.last)):
            samples = Samples(follower.start, follower.box, follower.ink)
            self._add(samples, frame.picture, follower.box, follower.characters)
        moved = (time - follower.moving_since for time in (follower.start, follower.end))
        turns = {seconds // _SECONDS_BETWEEN_MOVING_READINGS for seconds in moved}
        if samples and samples.fused and (follower.has_stood or not follower.has_successor or len(turns) > 1):
            self._hand_over(samples)
        return samples

    def wait(self, most_left: int = 0) -> None:
        """Raises here what went wrong there."""
        while self._queued and (self._queued[0].done() or len(self._queued) > most_left):
            self._queued.popleft().result()

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _add(self, samples: Samples, picture: Picture, box: Box, characters: int) -> None:
        if not samples.fused:
            samples.crop = self._cropper.new_crop(box, characters)
        self._cropper.add_to_crop(picture, box, samples.crop, samples.fused, characters)
        samples.fused += 1
        if samples.fused == _FRAMES_PER_READING:
            self._hand_over(samples)

    def _hand_over(self, samples: Samples) -> None:
        self.wait(_MOST_QUEUED)
        samples.jobs.append(
            self._worker.submit(self._read, samples, samples.crop, samples.swatch, self._kernels.mark())
        )
        self._queued.append(samples.jobs[-1])
        samples.crop, samples.swatch, samples.fused = None, None, 0

    def _read(self, samples: Samples, crop: Array, swatch: Swatch | None, cropped: object) -> None:
        self._worker_kernels.wait(cropped)
        if swatch:
            samples.paint = swatch.paint(self._worker_kernels) or samples.paint
        best = max((reading.confidence for reading in samples.readings), default=0)
        if best > _SURE or (len(samples.readings) > 2 and best <= _HOPELESS):
            return
        # Luma can lose whole letters of a faint or coloured line, and be sure of the rest.
        first, second = self._reader.read, self._reader.read_clean
        if samples.template.contrast < _FAINT:
            first, second = second, first
        readings = [first(crop)]
        if samples.tries_both and readings[0].confidence < _FAIR:
            readings.append(second(crop))
            samples.tries_both = readings[1].confidence > readings[0].confidence
        samples.readings += readings
