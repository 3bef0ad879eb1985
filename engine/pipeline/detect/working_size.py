"""The size at which text is found and followed, whatever the video's."""

from __future__ import annotations

import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box, Picture
from unburn.networks.interface import MAX_DETECTOR_SIDE

WORKING_SIDE = 540
"""The picture's short side, at most."""


class WorkingSize:
    def __init__(self, picture: Box) -> None:
        self.full = picture
        scale = min(1, WORKING_SIDE / min(picture[2:]), 2 * MAX_DETECTOR_SIDE / max(picture[2:]))
        width, height = (max(2, round(side * scale / 2) * 2) for side in picture[2:])
        self.small = Box(0, 0, width, height)
        self._scale = width / picture.width, height / picture.height

    def new_picture(self, kernels: Kernels) -> tuple[Picture, Array]:
        """A buffer for `shrink`, and its luma with zeros up to the next multiple of 16."""
        padded = self.small.aligned(16)
        luma = kernels.zeros((padded.height, padded.width), np.uint8)
        chroma = kernels.zeros((2, self.small.height // 2, self.small.width // 2), np.uint8)
        return Picture(luma[self.small.slices], chroma[0], chroma[1]), luma

    def shrink(self, kernels: Kernels, picture: Picture, out: Picture) -> Picture:
        for source, target in zip(picture.planes, out.planes, strict=True):
            kernels.resize(source, target, 255 * picture.gain)
        return out

    def reduced(self, box: Box) -> Box:
        return box.scaled(*self._scale) & self.small

    def enlarged(self, box: Box) -> Box:
        return box.scaled(1 / self._scale[0], 1 / self._scale[1]) & self.full
