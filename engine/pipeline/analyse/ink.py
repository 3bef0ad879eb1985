"""A line's colours, from the pixels under its strokes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unburn.kernels.picture import Box

from ..masks import narrowed, widened

LEAST_INK = 0.3
"""Of the share of the glyphs' tone that a line has under its strokes: a stretch with less is in another ink."""
_BINS = 32
_LEVELS = (np.arange(_BINS) + 0.5) / _BINS


@dataclass(frozen=True)
class Ink:
    span: tuple[float, float]
    """The range of luma by which the line is followed."""
    yuv: tuple[float, float, float]
    """The glyphs' fill, roughly: a line's `Paint` knows it better."""
    contrast: float
    """Between the fill and the other extreme under the strokes, which is the outline if there is one."""
    cover: float
    """The share of the line's box under its strokes: all of it, where there is a backing box."""

    @classmethod
    def of(cls, pixels: np.ndarray, strokes: np.ndarray, thickness: int, cover: float) -> Ink:
        tones = pixels[0] // (256 // _BINS)
        reach = max(1, round(0.07 * thickness))
        inner, deep = narrowed(strokes, 1), strokes & narrowed(widened(strokes, reach), 2 * reach)
        every, core, deeper = (np.bincount(tones[part], minlength=_BINS) + 1e-6 for part in (strokes, inner, deep))
        darkest, lightest = _LEVELS[np.searchsorted(np.cumsum(every) / every.sum(), (0.05, 0.95))].tolist()
        contrast = lightest - darkest
        # Glyphs are at the end of the range that the strokes' rim, which is outline or background, has less of.
        light, dark = lightest - 0.25 * contrast <= _LEVELS, darkest + 0.25 * contrast >= _LEVELS
        rim_share = [1 - core[end].sum() / every[end].sum() for end in (light, dark)]
        is_light = rim_share[0] < max(0.3, 3 * rim_share[1])
        chosen = _LEVELS[light if is_light else dark].tolist()
        # Dark glyphs in a light outline are followed by that outline, but their colour is what lies deeper.
        outer_share = [1 - deeper[end].sum() / every[end].sum() for end in (light, dark)]
        is_filled_light = is_light and outer_share[0] < 2 * outer_share[1] + 0.15
        fill = strokes & (light if is_filled_light else dark)[tones]
        u, v = (pixels[1:, fill].mean(1) / 255).tolist() if fill.any() else (0.5, 0.5)
        half_bin = 0.5 / _BINS
        span = (chosen[0] - half_bin, 2.0) if is_light else (0.0, chosen[-1] + half_bin)
        return cls(span, (lightest if is_filled_light else darkest, u, v), contrast, cover)

    @property
    def is_light(self) -> bool:
        return self.span[1] > 1

    def toned(self, pixels: np.ndarray) -> np.ndarray:
        """The pixels that have the glyphs' luma."""
        return (pixels[0] >= 255 * self.span[0]) & (pixels[0] <= 255 * self.span[1])


def as_rgb(samples: Sequence[float], high_definition: bool) -> tuple[int, int, int]:
    """From 8-bit Y, U and V, by the matrix that players assume for a picture of that size."""
    red_weight, blue_weight = (0.2126, 0.0722) if high_definition else (0.299, 0.114)
    y, u, v = np.subtract(samples, (16, 128, 128)) / (219, 224, 224)
    red, blue = y + 2 * (1 - red_weight) * v, y + 2 * (1 - blue_weight) * u
    green = (y - red_weight * red - blue_weight * blue) / (1 - red_weight - blue_weight)
    r, g, b = (round(255 * min(max(float(value), 0), 1)) for value in (red, green, blue))
    return r, g, b


def inked_stretch(strokes: np.ndarray, toned: np.ndarray, line: Box, patch: Box) -> Box:
    """The level `line` from its first to its last character that has the glyphs' tone."""
    window = np.ones(max(2, line.height // 2))
    marked, inked = (np.convolve(mask.sum(0), window, "same") for mask in (strokes, strokes & toned))
    share = inked / np.maximum(marked, 1)
    if not inked.any():
        return line
    columns = np.flatnonzero(share > LEAST_INK * np.average(share, weights=inked))
    return line & line._replace(left=patch.left + int(columns[0]), right=patch.left + int(columns[-1]) + 1)
