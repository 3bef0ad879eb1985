"""Which pixels of a frame the stages have changed."""

from __future__ import annotations

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture

from .frame import Frame
from .masks import extent
from .plan.mask import Mask

_NOTHING = Mask(Box(0, 0, 0, 0))
_SPECK = np.ones((5, 5), np.uint8)
"""A restored pixel may be what it was by chance, and a matte with such pinholes is hard to work with."""


class WatchedFrame:
    """A `Frame` that remembers its picture before the first change."""

    def __init__(self, frame: Frame, kernels: Kernels) -> None:
        self._frame, self._kernels, self.time = frame, kernels, frame.time
        self._before: Picture | None = None

    @property
    def picture(self) -> Picture:
        return self._frame.picture

    def writable(self) -> Picture:
        self._before = self._before or self.picture.copied(self._kernels)
        return self._frame.writable()

    def changes(self) -> Mask:
        """Every pixel of which a sample differs."""
        if not self._before:
            return _NOTHING
        box, (across, down) = self.picture.box, self.picture.subsampling
        luma, u, v = (
            self._kernels.download(old).copy() != self._kernels.download(new)
            for old, new in zip(self._before.planes, self.picture.planes, strict=True)
        )
        changed = luma | (u | v).repeat(down, 0).repeat(across, 1)[: box.height, : box.width]
        if not (area := extent(changed, box)).area:
            return _NOTHING
        padded = np.pad(changed[area.slices], 2).view(np.uint8)
        closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, _SPECK, borderValue=(0,))
        return Mask.of(closed[2:-2, 2:-2], area)
