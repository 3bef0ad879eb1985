"""Following the camera through a shot, with the restorer's motion estimator on small copies of the frames."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from unburn.kernels.interface import BLOCK, Kernels, Memory
from unburn.kernels.picture import Box, Picture

from .motion import Motion, MotionFitter

_PIXELS = 512 * 288
_MOST_MAGNIFIED = 1.5
_SAMPLED = np.s_[1::2, 1::2]
"""Neighbouring blocks are measured together, and tell little more."""
_PLAIN = 1.0
"""In 8-bit levels a pixel: with no steeper slopes than this, a block's motion is half guessed."""


class Units:
    """Between a picture's pixels and the points of a `Motion`."""

    def __init__(self, picture: Box) -> None:
        self.size = np.array((picture.width, picture.height))
        self.pixels = self.size.max() / 2
        """In one unit."""

    def points(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels + 0.5 - self.size / 2) / self.pixels

    def positions(self, points: np.ndarray) -> np.ndarray:
        return points * self.pixels + self.size / 2 - 0.5


class Camera:
    def __init__(self, kernels: Kernels, picture: Box) -> None:
        scale = min(_MOST_MAGNIFIED, (_PIXELS / picture.area) ** 0.5)
        columns, rows = (max(64, 32 * round(side * scale / 32)) for side in (picture.width, picture.height))
        self._kernels, self._step, self._box = kernels, kernels.restore_step(rows, columns), Box(0, 0, columns, rows)
        grey = kernels.zeros((rows // 2, columns // 2), np.uint8)
        self._small = Picture(kernels.zeros((rows, columns), np.uint8), grey, grey)
        self._nothing, self._before = (Memory.empty(kernels, rows, columns) for _ in range(2))
        self._flow, self._luma = (kernels.zeros(shape, np.float32) for shape in (self._before.travel.shape, grey.shape))
        self._measure = kernels.replayable(self._advance)
        self._last_luma = np.zeros(grey.shape, np.float32)
        self._places = np.indices(grey.shape, np.float32)[::-1].transpose(1, 2, 0).copy()
        self._hidden: Sequence[Box] | None = None
        self._fitter: MotionFitter | None = None

    def cut(self) -> None:
        self._fitter = self._hidden = None

    def follow(self, picture: Picture, hidden: Sequence[Box]) -> tuple[Motion, np.ndarray]:
        """The motion to the frame before, and a thumbnail. What is `hidden` is on the screen, and would pin it."""
        kernels, units = self._kernels, Units(picture.box)
        stretch = units.size / (self._box.width, self._box.height)
        kernels.resize(picture.y, self._small.y, 255 * picture.gain)
        if hidden != self._hidden:
            self._hide(hidden, stretch)
        self._measure()
        flow, luma = kernels.download(self._flow).transpose(1, 2, 0).copy(), kernels.download(self._luma).copy()
        before, self._last_luma = self._last_luma, luma
        if not self._fitter:
            rows, columns = (np.indices(flow.shape[:2])[k][_SAMPLED].ravel() for k in range(2))
            self._fitter = MotionFitter(units.points((np.column_stack((columns, rows)) + 0.5) * BLOCK * stretch - 0.5))
            return Motion.none(), luma
        sureness = self._sureness(luma, before, flow)[_SAMPLED].ravel()
        return self._fitter.fit(flow[_SAMPLED].reshape(-1, 2) * stretch / units.pixels, sureness), luma

    def _advance(self) -> None:
        kernels, step = self._kernels, self._step
        kernels.pack(self._small, self._box, step.now)
        step.observe()
        step.measure(self._before, self._flow)
        step.remember(self._nothing, self._before)
        kernels.resize(self._small.y, self._luma)

    def _hide(self, hidden: Sequence[Box], stretch: np.ndarray) -> None:
        matte = np.zeros(self._step.matte.shape, np.float32)
        for box in hidden:
            matte[(..., *(box.scaled(*1 / stretch).grown(1, 1) & self._box).slices)] = 1
        self._kernels.upload(matte, self._step.matte)
        self._hidden, self._open = hidden, cv2.erode(1 - matte[0, ::2, ::2], np.ones((3, 3), np.uint8))

    def _sureness(self, luma: np.ndarray, before: np.ndarray, flow: np.ndarray) -> np.ndarray:
        """For each block: whether there are edges around it in both directions, and its motion explains them. Beside
        something bold, a block takes that thing's motion."""
        across, down = (cv2.Sobel(luma, cv2.CV_32F, 1 - k, k, scale=1 / 8) * self._open for k in range(2))
        places = self._places + cv2.resize(flow / 2, luma.shape[::-1], interpolation=cv2.INTER_NEAREST)
        misses = luma - cv2.remap(before, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        misses = (misses - cv2.blur(misses, (9, 9))) * self._open  # Less a change of exposure.
        xx, xy, yy, missed = (
            cv2.blur(cv2.resize(product, flow.shape[1::-1], interpolation=cv2.INTER_AREA), (3, 3))
            for product in (across * across, across * down, down * down, misses * misses)
        )
        weakest = np.maximum(0, (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy))
        return weakest / (weakest + _PLAIN**2 + 2 * missed)
