"""Coding, scaling and sharpening spoil a rim around an overlay. Taken for background, it would tint the whole fill.

`layers` are a matte's, in 0..1, and are changed in place. `unit` is the line's thickness in their pixels.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from unburn.kernels.constants import HIDDEN, REACHED, TINTED
from unburn.kernels.cpu.packed import unpacked

from ..masks import distances, widened

_MARGIN, _WIDEST_HALO = 0.05, 0.12
"""In thicknesses."""
_JUST_OVER = 1.3
_FAINTEST_HALO = np.array((2, 1, 1)) / 255
"""In Y, U and V."""
_GROUND_SIDE = 9
_FEWEST_PIXELS = 50
_SMOOTH = 0.9 / 255
"""Between diagonal neighbours."""


def margin_of(unit: float) -> int:
    """How far around the strokes a codec's ringing is mended, in pixels."""
    return max(2, round(_MARGIN * unit))


def hide_halo(layers: np.ndarray, packed: np.ndarray, unit: float) -> None:
    """Ring by ring, while one stands out more than the next, and in the same way all along the line, as no scenery
    does. A ring that is only tinted keeps its luma."""
    away = distances(layers[1] >= HIDDEN)
    yuv = cv2.merge([cv2.resize(plane, away.shape[::-1]) for plane in (unpacked(packed[:4]), *packed[4:])])
    rings = (_ring(yuv, away, step) for step in range(1 + max(2, round(_WIDEST_HALO * unit))))
    for ring, following in pairwise(rings):
        excess = abs(ring.bias) - np.maximum(0, following.bias * np.sign(ring.bias))
        shows = excess > np.maximum(_FAINTEST_HALO, ring.spread / 2)
        if not shows.any():
            return
        for layer, least in zip(layers, (REACHED, HIDDEN if shows[0] else TINTED), strict=True):
            np.maximum(layer, _JUST_OVER * least, out=layer, where=ring.pixels)


class _Ring(NamedTuple):
    pixels: np.ndarray
    bias: np.ndarray
    """The median of its differences from the ground beyond it, in Y, U and V."""
    spread: np.ndarray


def _ring(yuv: np.ndarray, away: np.ndarray, step: int) -> _Ring:
    pixels, beyond = (away > step + 0.5) & (away <= step + 1.5), (away > step + 2.5).astype(np.float32)
    shares, totals = (cv2.blur(planes, (_GROUND_SIDE, _GROUND_SIDE)) for planes in (beyond, yuv * beyond[..., None]))
    compared = pixels & (shares > 0.1)
    if compared.sum() < _FEWEST_PIXELS:
        return _Ring(pixels, np.zeros(3), np.zeros(3))
    differences = yuv[compared] - totals[compared] / shares[compared, None]
    bias = np.median(differences, 0)
    return _Ring(pixels, bias, np.median(abs(differences - bias), 0))


def slopes_of(packed: np.ndarray) -> np.ndarray:
    """The mean difference between each cell's diagonal neighbours."""
    return (np.abs(packed[0] - packed[3]) + np.abs(packed[1] - packed[2])) / 2


def hide_plain_rim(layers: np.ndarray, slopes: np.ndarray, text: np.ndarray, unit: float) -> None:
    """On plain ground, the margin has more ringing than picture to show. `text` also has the lines beside this one."""
    rim = widened(layers[0] > REACHED, margin_of(unit))
    ground = ~(rim | widened(text, margin_of(unit)))
    clear = cv2.resize(ground.astype(np.float32), slopes.shape[::-1], interpolation=cv2.INTER_AREA) > 0.99
    side = max(3, round(unit * len(slopes) / len(rim)))
    total, share = (cv2.blur(plane.astype(np.float32), (2 * side, 2 * side)) for plane in (slopes * clear, clear))
    is_plain = cv2.resize(total - _SMOOTH * share, rim.shape[::-1]) < 0
    np.maximum(layers[1], _JUST_OVER * HIDDEN, out=layers[1], where=rim & is_plain)
