"""Lettering made ready once, and blended into each frame that shows it."""

from __future__ import annotations

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Array, Box, Picture

from .drawing import Lettering
from .pen import Halo


class Stamp:
    """For pictures of the same form as `picture`."""

    def __init__(self, kernels: Kernels, lettering: Lettering, picture: Picture) -> None:
        self._kernels, self._sample = kernels, np.dtype(picture.y.dtype)
        self._area = lettering.box.aligned(2) & picture.box
        self._layers: list[Array] = []
        self._halos: list[tuple[Halo, Array]] = []
        if not self._area.area:
            return
        whole = np.iinfo(self._sample).max
        for number, plane in enumerate(picture.crop(self._area).planes):
            clear, paint = self._flattened(lettering, number, picture.subsampling if number else (1, 1), plane.shape)
            self._layers.append(self._uploaded(clear * whole, paint / picture.gain))
        for cover, halo in lettering.halos:
            share = cover.over(self._area) * np.float32(whole / 255)
            self._halos.append((halo, self._uploaded(share, whole - share, 0 * share, 0 * share)))

    def press(self, picture: Picture) -> None:
        for halo, layers in self._halos:
            self._hold(picture, halo, layers)
        for plane, layers in zip(picture.crop(self._area).planes, self._layers, strict=False):
            self._kernels.overlay(plane, layers[0], layers[1], picture.peak, 1 << picture.shift)

    def _hold(self, picture: Picture, halo: Halo, layers: Array) -> None:
        """Mixes in a copy of the luma that is clamped at the halo's level."""
        kernels, peak, step = self._kernels, picture.peak, 1 << picture.shift
        luma, (share, rest, nothing, held) = picture.y[self._area.slices], (layers[number] for number in range(4))
        level = round(halo.level / picture.gain)
        kernels.copy(luma, held)
        if halo.darkens:
            kernels.unshade(held, 1, 0, level, 1)
        else:
            kernels.unshade(held, 1, -level, peak, 1)
            kernels.unshade(held, 1, level, peak, 1)
        kernels.overlay(held, share, nothing, peak, 1)
        kernels.overlay(luma, rest, held, peak, step)

    def _flattened(
        self, lettering: Lettering, plane: int, steps: tuple[int, int], shape: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """What is left of the picture's samples, and what is added to them."""
        clear, paint = np.ones(shape, np.float32), np.zeros(shape, np.float32)
        for cover, tone in lettering.layers:
            if not (cells := cover.box.aligned(2) & self._area.aligned(2)).area:
                continue
            coarse = cells.relative_to(self._area).coarse(*steps)
            pixels = cv2.resize(cover.over(cells), (coarse.width, coarse.height), interpolation=cv2.INTER_AREA)
            inside = coarse & Box(0, 0, shape[1], shape[0])
            opacity = pixels[: inside.height, : inside.width] * np.float32(tone.opacity / 255)
            clear[inside.slices] *= 1 - opacity
            paint[inside.slices] += (tone.colour[plane] - paint[inside.slices]) * opacity
        return clear, paint

    def _uploaded(self, *layers: np.ndarray) -> Array:
        out = self._kernels.zeros((len(layers), *layers[0].shape), self._sample)
        self._kernels.upload(np.rint(layers).clip(0, np.iinfo(self._sample).max).astype(self._sample), out)
        return out
