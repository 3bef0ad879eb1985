"""Lettering made ready once, and blended into each frame that shows it."""

from __future__ import annotations

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Picture

from .layout import Lettering
from .style import Style


class Stamp:
    """For pictures of the same form as `picture`."""

    def __init__(self, kernels: Kernels, lettering: Lettering, style: Style, picture: Picture) -> None:
        self._kernels, self.box = kernels, lettering.box
        cells = self.box.aligned(2)
        self._area = cells & picture.box
        covers = np.zeros((2, cells.height, cells.width), np.uint8)
        covers[(slice(None), *self.box.relative_to(cells).slices)] = lettering.fill, lettering.body
        across, down = picture.subsampling
        coarse = [cv2.resize(cover, None, fx=1 / across, fy=1 / down, interpolation=cv2.INTER_AREA) for cover in covers]
        sample = np.dtype(picture.y.dtype)
        depth, whole = cv2.CV_8U if sample == np.uint8 else cv2.CV_16U, np.iinfo(sample).max
        self._layers = []
        by_plane: list[Array] = [covers, coarse, coarse]
        planes = zip(picture.crop(self._area).planes, by_plane, style.fill, style.rim, strict=True)
        for plane, pair, fill_level, rim_level in planes:
            fill, body = (layer[: plane.shape[0], : plane.shape[1]] for layer in pair)
            fill_level, rim_level = fill_level / picture.gain / 255, rim_level / picture.gain / 255
            paint = cv2.addWeighted(fill, fill_level - rim_level, body, rim_level, 0, dtype=depth)
            layers = kernels.zeros((2, *plane.shape), sample)
            kernels.upload(np.stack(((255 - body).astype(sample) * (whole // 255), paint)), layers)
            self._layers.append(layers)

    def press(self, picture: Picture) -> None:
        for plane, layers in zip(picture.crop(self._area).planes, self._layers, strict=True):
            self._kernels.overlay(plane, layers[0], layers[1], picture.peak, 1 << picture.shift)
