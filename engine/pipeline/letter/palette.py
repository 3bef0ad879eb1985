"""Colours as a video stores them."""

from __future__ import annotations

import numpy as np

from unburn.cues.styled import Rgb
from unburn.kernels.picture import Box
from unburn.media.codec import Colour

from .pen import Yuv

_NEUTRAL = 128 / 255
_BT601, _BT709, _BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
"""The weights of red and blue."""
_WEIGHTS = {1: _BT709, 5: _BT601, 6: _BT601, 9: _BT2020, 10: _BT2020}
_FULL_RANGE, _WIDE_GAMUT, _PQ, _HLG = 2, 9, 16, 18
_TO_WIDE_GAMUT = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
_PQ_WHITE, _HLG_WHITE = 0.0203, 0.265
"""The light of graphics in BT.2408, as a share of the peak, which would dazzle."""


class Palette:
    def __init__(self, colour: Colour, picture: Box) -> None:
        """Where the matrix is not tagged, players go by the picture's size."""
        self._colour = colour
        self._weights = _WEIGHTS.get(colour.matrix, _BT709 if min(picture[2:]) > 576 else _BT601)
        is_full = colour.range == _FULL_RANGE
        self._floor, self._luma_span, self._chroma_span = (
            (0.0, 1.0, 1.0) if is_full else (16 / 255, 219 / 255, 224 / 255)
        )
        self.black, self.white = self.of((0, 0, 0)), self.of((255, 255, 255))

    def of(self, rgb: Rgb) -> Yuv:
        (red, green, blue), (red_weight, blue_weight) = self._signal(np.divide(rgb, 255)).tolist(), self._weights
        y = red_weight * red + (1 - red_weight - blue_weight) * green + blue_weight * blue
        u, v = (blue - y) / (2 - 2 * blue_weight), (red - y) / (2 - 2 * red_weight)
        return self._floor + y * self._luma_span, _NEUTRAL + u * self._chroma_span, _NEUTRAL + v * self._chroma_span

    def legal(self, samples: tuple[float, float, float]) -> Yuv:
        """From 8-bit samples, in which ringing overshoots black and white."""
        y, u, v = (sample / 255 for sample in samples)
        return min(max(y, self._floor), self._floor + self._luma_span), u, v

    def lightness(self, colour: Yuv) -> float:
        """From 0 for black to 1 for white."""
        return (colour[0] - self.black[0]) / (self.white[0] - self.black[0])

    def _signal(self, rgb: np.ndarray) -> np.ndarray:
        light = _TO_WIDE_GAMUT @ rgb**2.4 if self._colour.primaries == _WIDE_GAMUT else rgb**2.4
        if self._colour.transfer == _PQ:
            power = (light * _PQ_WHITE) ** 0.1593017578125
            return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
        if self._colour.transfer == _HLG:
            scene = 12 * _HLG_WHITE * light
            return np.where(scene <= 1, scene**0.5 / 2, 0.17883277 * np.log(scene.clip(1) - 0.28466892) + 0.55991073)
        return light ** (1 / 2.4)
