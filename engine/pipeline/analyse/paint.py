"""How a line is lettered, measured at the picture's full size. Levels run from 0 to 1."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture

from ..geometry import is_vertical
from ..masks import mean_under, widened
from ..plan.mask import Mask
from ..plan.overlays import BOX_HEIGHT, Paint, baseline_of

_TALL_LETTER, _SMALL_LETTER = 0.725, 0.52
"""Heights, in ems."""
_EM = 44
"""Pixels to an em while measuring, which makes the cost the same for any picture size."""
_MEASURED_WIDTH, _MARGIN = 8, 0.5
"""In ems."""
_RINGS = 14
"""How far from the glyphs the outline is followed, in those pixels."""
_REACH, _WHOLE = 5, 0.85
"""Of a line, at least that share is within so many of those pixels of a glyph."""
_BLACK, _NEUTRAL, _WHITE = 16 / 255, 128 / 255, 235 / 255
_VISIBLE = 0.06
_FAINTEST_TINTS = ((0.04,), (0.08,))
"""Of fill and outline. Anything less is the scenery's colour, smeared by the codec."""
_FATTEST = 0.35
"""Of a stroke, in ems."""
_USUAL_BOX = 0.75


class Swatch:
    """A copy of a line's start, made on one thread and measured on another."""

    def __init__(self, kernels: Kernels, picture: Picture, line: Box, strokes: np.ndarray, area: Box) -> None:
        """`strokes` is its mask, of any size, stretched over `area`."""
        self._em, self._strokes, self._area = line.height / BOX_HEIGHT, strokes, area
        self._line = line._replace(right=min(line.right, line.left + round(_MEASURED_WIDTH * self._em)))
        self._patch = self._line.grown(_MARGIN * self._em, _MARGIN * self._em).aligned(2) & picture.box
        self._picture = picture.crop(self._patch).copied(kernels)

    def paint(self, kernels: Kernels) -> Paint | None:
        """`None` if its glyphs cannot be made out."""
        if is_vertical(self._line) or self._em < 4:
            return None
        patch, zoom = self._patch, _EM / self._em
        luma, *chroma = (kernels.download(plane) * np.float32(self._picture.gain) for plane in self._picture.planes)
        luma = cv2.resize(luma, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        strokes = cv2.resize(Mask.of(self._strokes, self._area).over(patch).view(np.uint8), luma.shape[::-1])
        own = (self._line & patch).relative_to(patch).scaled(zoom, zoom)
        if not (is_covered := strokes[own.slices].mean() > 0.88):
            strokes = _without_blocks(strokes)
        band = own._replace(top=round(baseline_of(own) - _SMALL_LETTER * _EM), bottom=round(baseline_of(own)))
        if (glyphs := _glyphs(luma, chroma, strokes, band & own)) is None:
            return None
        distance = cv2.distanceTransform((~glyphs).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        sign = 1 if luma[glyphs].mean() > luma[(distance > 1) & (distance < 4)].mean() else -1
        tone = sign * luma
        thickness = _thickness(glyphs) / zoom
        # A hairline is smeared over a pixel more than its width, and shows its colour only where strokes meet.
        stem = math.sqrt(max(0, thickness**2 - 1))
        fill = float(np.percentile(tone[glyphs], 75 if thickness > 2.3 else 95))
        clear = distance[own.slices] > 0.18 * _EM
        is_boxed = is_covered and clear.sum() > _EM and strokes[own.slices][clear].mean() > 0.75
        edge, outline = (0.0, 0.0) if is_boxed else _outline(tone, distance, fill)
        fill_tint, edge_tint = _tints(chroma, glyphs, distance <= (outline or 0) + 0.5, distance < (outline or 0) + 3)
        edge_colour, opacity = (sign * edge, *edge_tint), 0.0
        if is_boxed:
            inside = [cv2.resize(plane, luma.shape[::-1])[own.slices][clear] for plane in (luma, *chroma)]
            edge_colour, opacity = _box(inside, luma[strokes == 0], sign)
        em = self._em_by(patch.top + (own.top + int(glyphs[own.slices].any(1).argmax())) / zoom)
        colours = _samples((sign * fill, *fill_tint)), _samples(edge_colour)
        # Rounded, so that a plan gives the same lettering before and after it is saved.
        width = outline and round(outline / zoom / em, 3)
        return Paint(round(em, 1), round(min(1, stem / em), 3), *colours, width, round(opacity, 2))

    def _em_by(self, top: float) -> float:
        """A thick outline swells the detector's box. Letters that are far lower than it are just small ones."""
        by_letters = (baseline_of(self._line) - top) / _TALL_LETTER
        return by_letters if 0.82 * self._em < by_letters < self._em else self._em


def _samples(colour: Sequence[float]) -> tuple[int, int, int]:
    y, u, v = (min(max(round(255 * level), 0), 255) for level in colour)
    return y, u, v


def _without_blocks(strokes: np.ndarray) -> np.ndarray:
    """A word that is highlighted on a block has colours of its own."""
    blocks = cv2.morphologyEx(strokes, cv2.MORPH_OPEN, np.ones((round(1.1 * _EM), round(1.5 * _EM)), np.uint8))
    rest = strokes * ~blocks.any(0)
    return rest if np.count_nonzero(rest) > _EM**2 else strokes


class _Candidate(NamedTuple):
    glyphs: np.ndarray
    spread: float
    """The share of the line that is near them."""
    depth: float
    """How far they lie within the strokes, which hold the outline too."""


def _glyphs(luma: np.ndarray, chroma: Sequence[np.ndarray], strokes: np.ndarray, band: Box) -> np.ndarray | None:
    """Letters run all along the `band` of the small ones; so may their outline, but they lie deeper."""
    depth = cv2.distanceTransform(strokes, cv2.DIST_L2, cv2.DIST_MASK_3).clip(0, _REACH * 1.5)
    inner, around = depth > 1.5, widened(strokes.view(bool), 1)
    if np.count_nonzero(inner[band.slices]) < _EM:
        return None

    def candidates(tone: np.ndarray) -> Iterator[_Candidate]:
        low, high = np.percentile(tone[inner][::3], (5, 95)).astype(np.float32)
        for level in ((tone - low) / (high - low), (high - tone) / (high - low)) if high - low > _VISIBLE else ():
            if 0 < _thickness(found := _islands(level, around)) < _FATTEST * _EM:
                near = cv2.dilate(found[band.slices].view(np.uint8), np.ones((2 * _REACH + 1,) * 2, np.uint8))
                yield _Candidate(found, mean_under(inner[band.slices], near), mean_under(found, depth))

    found = list(candidates(luma))
    if all(each.spread < _WHOLE for each in found):  # Coloured letters may be as bright as their ground.
        fine = [cv2.resize(plane, luma.shape[::-1], interpolation=cv2.INTER_CUBIC) for plane in chroma]
        found += candidates(_main_hue(fine, inner))
    widest = max((each.spread for each in found), default=0)
    whole = [each for each in found if each.spread >= _WHOLE * widest > 0.5]
    return max(whole, key=lambda each: each.depth).glyphs if whole else None


def _islands(level: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    """Where `level` is high, without the scenery that shows between the strokes."""
    high = level > 0.5
    count, labels = cv2.connectedComponents(high.view(np.uint8), connectivity=4)
    own = labels[high].astype(np.intp)
    area, within, pure = (
        np.bincount(part, minlength=count) for part in (own, own[strokes[high]], own[level[high] > 0.75])
    )
    is_glyph = (within > 0.7 * area) & (pure > 0.1 * area)
    high[high] = is_glyph[own]
    return high


def _thickness(shapes: np.ndarray) -> float:
    perimeter = np.count_nonzero(shapes[1:] ^ shapes[:-1]) + np.count_nonzero(shapes[:, 1:] ^ shapes[:, :-1])
    return 2.5 * int(np.count_nonzero(shapes)) / max(1, int(perimeter))


def _main_hue(chroma: Sequence[np.ndarray], inner: np.ndarray) -> np.ndarray:
    """The chroma along the line on which it varies most."""
    u, v = np.linalg.eigh(np.cov([plane[inner] for plane in chroma]))[1][:, -1].tolist()
    return u * chroma[0] + v * chroma[1]


def _outline(tone: np.ndarray, distance: np.ndarray, fill: float) -> tuple[float, float | None]:
    """Its tone and width, from how the tone runs outwards: down from the fill, then up again to the background."""
    near = distance < _RINGS + 0.5
    rings, tones = np.rint(distance[near]).astype(np.uint8), tone[near]
    found = np.split(tones[rings.argsort(kind="stable")], np.bincount(rings, minlength=_RINGS + 1).cumsum())[1:-1]
    if not all(map(len, found)):
        return float(tones.min()), None
    # The upper part of each ring: a shadow, or dark scenery, lies on some sides only.
    depths, profile = np.array([np.sort(values)[[len(values) // 5, len(values) * 3 // 5]] for values in found]).T
    deepest = int(profile[: _RINGS * 2 // 3].argmin())
    ground = float(np.median(profile[-4:]))
    if ground - profile[deepest] < _VISIBLE:
        darkest = -_WHITE if fill < 0 else _BLACK
        return float(depths.min()), None if ground - darkest < 0.2 else 0.0
    rim = float(depths[: deepest + 2].min())
    share = np.clip((ground - profile) / (ground - rim), 0, 1)
    return rim, deepest + 0.5 + float(share[deepest:].sum())


def _box(inside: Sequence[np.ndarray], outside: np.ndarray, sign: int) -> tuple[tuple[float, float, float], float]:
    """Its colour and opacity. One that the picture shows through is taken for black, or behind dark text for white."""
    y, u, v = (float(np.median(plane)) for plane in inside)
    if max(abs(u - _NEUTRAL), abs(v - _NEUTRAL)) > 0.1 and inside[0].std() < 0.03:
        return (y, u, v), 1.0
    veil = _BLACK if sign > 0 else _WHITE
    beyond = abs(float(np.median(outside)) - veil) if outside.size else 0
    opacity = 1 - abs(y - veil) / beyond if beyond > 2 * _VISIBLE else _USUAL_BOX
    return (veil, _NEUTRAL, _NEUTRAL), 1.0 if opacity > 0.92 else max(0.4, opacity)


def _tints(
    planes: Sequence[np.ndarray], glyphs: np.ndarray, body: np.ndarray, near: np.ndarray
) -> list[tuple[float, float]]:
    """Of fill and outline. Chroma is too coarse to show either pure, so they are unmixed by least squares."""
    masks = glyphs, body & ~glyphs, ~body, near
    size = planes[0].shape[::-1]
    *shares, used = (cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) for mask in masks)
    mix = np.stack([cv2.GaussianBlur(share, (3, 3), 0.5)[used > 0.5] for share in shares], 1)
    samples = np.stack([plane[used > 0.5] for plane in planes], 1) - _NEUTRAL
    colours = np.linalg.solve(mix.T @ mix + np.eye(3), mix.T @ samples)[:2]
    colours *= np.abs(colours).max(1, keepdims=True) > _FAINTEST_TINTS
    return [(u, v) for u, v in (colours.clip(-0.44, 0.44) + _NEUTRAL).tolist()]
