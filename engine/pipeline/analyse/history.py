"""The last few frames at the working size, so that a line that is found late can be traced back to its first."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Picture

from ..detect.working_size import WorkingSize

HISTORY_FRAMES = 36
_THUMBNAIL = 18, 32


@dataclass(frozen=True)
class PastFrame:
    index: int
    time: float
    picture: Picture
    padded_luma: Array
    thumbnail: np.ndarray
    starts_shot: bool


class History:
    def __init__(self, kernels: Kernels, size: WorkingSize) -> None:
        self._kernels, self._size = kernels, size
        self._frames: deque[PastFrame] = deque()
        self._thumbnail = kernels.readout(_THUMBNAIL)
        self._usual_change = 0.0

    @property
    def now(self) -> PastFrame:
        return self._frames[-1]

    @property
    def oldest(self) -> PastFrame:
        return self._frames[0]

    def at(self, index: int) -> PastFrame | None:
        return self._frames[index - self.oldest.index] if self.oldest.index <= index <= self.now.index else None

    def add(self, picture: Picture, time: float, measure: Callable[[Picture, Array], None] | None = None) -> PastFrame:
        """`measure` may queue work on the small picture and its padded luma, so that one wait serves for all."""
        kernels, before = self._kernels, self.now if self._frames else None
        spare = self._frames.popleft() if len(self._frames) == HISTORY_FRAMES else None
        small, luma = (spare.picture, spare.padded_luma) if spare else self._size.new_picture(kernels)
        self._size.shrink(kernels, picture, small)
        kernels.resize(small.y[::4, ::4], self._thumbnail, 1 / 255)
        if measure:
            measure(small, luma)
        thumbnail = kernels.download(self._thumbnail).copy()
        index, is_cut = (before.index + 1, self._is_cut(before.thumbnail, thumbnail)) if before else (0, True)
        self._frames.append(PastFrame(index, time, small, luma, thumbnail, is_cut))
        return self.now

    def _is_cut(self, before: np.ndarray, now: np.ndarray) -> bool:
        """A cut is a change far greater than the last one, to an unrelated picture."""
        change, usual = cv2.norm(now, before, cv2.NORM_L1) / now.size, self._usual_change
        self._usual_change = max(change, 0.7 * usual)  # Animation often moves only on every second or third frame.
        if change <= max(2.5 * usual, 0.02):
            return False
        likeness = np.mean((now - now.mean()) * (before - before.mean())) / (now.std() * before.std() + 1e-6)
        return change > 0.12 or float(likeness) < 0.65
