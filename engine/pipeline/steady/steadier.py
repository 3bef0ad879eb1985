"""The stage that steadies each frame, once it is erased."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import cast

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture

from ..areas import Area
from ..frame import Slot
from ..geometry import thickness
from ..masks import extent
from .camera import Camera, Units
from .letterbox import active_area
from .motion import Motion
from .path import LONGEST_REACH, steadied
from .warping import View, draw

_BYTES_FOR_THE_PAST, _MOST_PAST = 100_000_000, 24
_MOST_FUTURE = 24
_LEAST_SHIFT = 0.25
"""In pixels. Less would not be seen, and resampling costs sharpness."""
_PROBES = np.stack(np.meshgrid(*[np.linspace(-0.9, 0.9, 4)] * 2), -1).reshape(-1, 2)
_ON_THE_SCREEN = ("subtitle", "title", "logo")


@dataclass
class _Pose:
    time: float
    step: Motion
    """From its frame to the one before."""
    thumbnail: np.ndarray
    picture: Picture | None = None
    """A past frame's, erased, as long as it may fill a border."""


class Steadier:
    def __init__(self, kernels: Kernels, picture: Picture, strength: float, areas: Sequence[Area], delay: int) -> None:
        """For pictures of one form, with `delay` frames in view. The `areas` are those to erase."""
        self._kernels, self._camera, self._delay = kernels, Camera(kernels, picture.box), delay
        self._reach, self._area = strength * LONGEST_REACH, picture.box
        self._fixed = [(area.span, extent(area.mask(picture.box), picture.box)) for area in areas]
        self._most_past = min(_MOST_PAST, max(4, _BYTES_FOR_THE_PAST // picture.size))
        self._past: deque[_Pose] = deque()
        self._coming: deque[_Pose] = deque()
        """From the frame that is next to be steadied."""
        self._shot: float | None = None

    def steady(self, slot: Slot, ahead: Sequence[Slot]) -> None:
        """Call for every frame in order."""
        time, shot = slot.frame.time, list(takewhile(lambda later: later.shot == slot.shot, ahead))
        if slot.shot != self._shot:
            self._begin([slot, *shot])
        shot = list(takewhile(lambda later: later.frame.time < time + self._reach, shot))
        for later in [slot, *shot][len(self._coming) :]:
            self._follow(later)
        while self._past and self._past[0].time <= time - self._reach:
            self._past.popleft()
        poses = [*self._past, *self._coming]
        now = self._coming.popleft()
        seconds = np.array([pose.time for pose in poses]) - time
        in_view = (self._delay + 1) * (seconds[-1] - seconds[0]) / max(1, len(seconds) - 1)
        steps = Motion.stacked(pose.step for pose in poses).taken(np.s_[1:])
        if self._moves(steps):
            now.picture = self._kept(slot.frame.picture.crop(self._area))
            if self._moves(back := steadied(steps, seconds, self._reach, min(self._reach, in_view))):
                own, others = View(now.picture, now.thumbnail, back), self._around(now, back, shot)
                draw(self._kernels, own, others, slot.frame.writable().crop(self._area))
        self._past.append(now)

    def _moves(self, motions: Motion) -> bool:
        return bool(np.abs(motions(_PROBES) - _PROBES).max(initial=0) * Units(self._area).pixels > _LEAST_SHIFT)

    def _around(self, now: _Pose, back: Motion, shot: Sequence[Slot]) -> list[View]:
        """The frames that may fill a border, the nearest first."""
        views: list[tuple[float, View]] = []
        motion, later = back, now
        for pose in takewhile(lambda pose: pose.picture, reversed(self._past)):
            motion, later = motion.then(later.step), pose
            views.append((now.time - pose.time, View(cast(Picture, pose.picture), pose.thumbnail, motion)))
        motion = back
        for pose, slot in zip(self._coming, shot[:_MOST_FUTURE], strict=False):
            motion, picture = motion.then(pose.step.inverse()), slot.frame.picture.crop(self._area)
            views.append((pose.time - now.time, View(picture, pose.thumbnail, motion, self._text_in(slot))))
        return [view for _, view in sorted(views, key=lambda pair: pair[0])]

    def _begin(self, shot: Sequence[Slot]) -> None:
        samples = ((slot.frame.picture, _boxes(slot, _ON_THE_SCREEN)) for slot in shot[:: max(1, len(shot) // 2)])
        self._shot, self._area = shot[0].shot, active_area(self._kernels, samples) or self._area
        self._past.clear()
        self._coming.clear()
        self._camera.cut()

    def _follow(self, slot: Slot) -> None:
        drawn = [box.relative_to(self._area) for box in _boxes(slot, _ON_THE_SCREEN) + self._fixed_in(slot)]
        self._coming.append(_Pose(slot.frame.time, *self._camera.follow(slot.frame.picture.crop(self._area), drawn)))

    def _kept(self, picture: Picture) -> Picture:
        """A copy, in the buffers of the oldest one if there are enough."""
        holders = [pose for pose in self._past if pose.picture]
        if len(holders) < self._most_past or not (spare := holders[0].picture):
            return picture.copied(self._kernels)
        holders[0].picture = None
        picture.copy_to(self._kernels, spare)
        return spare

    def _fixed_in(self, slot: Slot) -> list[Box]:
        return [box for span, box in self._fixed if span.holds(slot.frame.time)]

    def _text_in(self, slot: Slot) -> list[Box]:
        boxes = [look.mask.area.grown(thickness(look.box) / 4, thickness(look.box) / 4) for look in slot.erased]
        return [box.relative_to(self._area) for box in boxes + self._fixed_in(slot)]


def _boxes(slot: Slot, kinds: Sequence[str]) -> list[Box]:
    return [look.mask.area for overlay, _, look in slot.shown if overlay.kind in kinds]
