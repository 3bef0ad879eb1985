"""How a subtitle looks and where it stands, measured from its pixels."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import cv2
import numpy as np

from unburn.kernels.interface import Kernels
from unburn.kernels.picture import Box, Picture
from unburn.media.codec import Colour

from ..geometry import is_vertical
from ..plan.overlays import Look
from ..plan.timeline import Shown

Yuv = tuple[float, float, float]
"""Samples as they are stored, in 0..1."""

_BOX_HEIGHT, _BELOW_BASELINE = 1.12, 0.22
"""Of a line's box, in ems."""
_TALL_LETTER = 0.725
"""The height of capitals and ascenders, in ems."""
_PITCH, _OUTLINE = 1.25, 0.06
"""In ems, where there is nothing to measure."""
_NEUTRAL = 128 / 255
_MEASURED_EM = 56
"""Pixels to an em while measuring, which makes the cost the same for any picture size."""
_MEASURED_WIDTH = 12
"""In ems."""
_RINGS = 18
"""How far from the glyphs the outline is followed, in those pixels."""
_VISIBLE = 0.06
_FAINTEST_TINTS = ((0.04,), (0.08,))
"""Of fill and outline. Anything less is the scenery's colour, smeared by the codec."""
_BOLD_STEM = 0.112
_DIFFUSE_WHITE = {16: 0.58, 18: 0.75}
"""For the HDR transfers PQ and HLG, whose full white would dazzle."""


@dataclass(frozen=True)
class Style:
    em: float
    """In pixels, as are all but `outline` and `stem`."""
    x: float
    anchor: float
    """Where in a line `x` lies: 0 at its left, 0.5 in its middle, 1 at its right."""
    baseline: float
    hangs: bool
    """Whether `baseline` is the first line's, and more lines go below; otherwise it is the last's."""
    fill: Yuv
    rim: Yuv
    outline: float | None = None
    """In ems; `None` when the background hid it."""
    stem: float = 0.0
    """The strokes' thickness, in ems."""
    spacing: float | None = None
    """From baseline to baseline; `None` for a single line."""

    @classmethod
    def usual(cls, picture: Box, colour: Colour) -> Style:
        black, white = _levels(colour)
        fill = black + (white - black) * _DIFFUSE_WHITE.get(colour.transfer, 1)
        em = 0.052 * min(picture.width, picture.height)
        place = picture.centre_x, 0.5, 0.93 * picture.height, False
        return cls(em, *place, (fill, _NEUTRAL, _NEUTRAL), (black, _NEUTRAL, _NEUTRAL))

    def within_range(self, colour: Colour) -> Style:
        """Ringing overshoots black and white."""
        fill, rim = np.clip((self.fill[0], self.rim[0]), *_levels(colour)).tolist()
        return replace(self, fill=(fill, *self.fill[1:]), rim=(rim, *self.rim[1:]))

    @property
    def outline_ems(self) -> float:
        return _OUTLINE if self.outline is None else self.outline

    @property
    def pitch_ems(self) -> float:
        return self.spacing / self.em if self.spacing else _PITCH

    @property
    def bold(self) -> bool:
        return self.stem > _BOLD_STEM


class Styles:
    """Recent measurements. Those of one style are averaged, or the new text would twitch from cue to cue."""

    def __init__(self) -> None:
        self._recent: deque[Style] = deque(maxlen=40)
        self.last: Style | None = None

    def steadied(self, style: Style) -> Style:
        self._recent.append(style)
        alike = [other for other in self._recent if _same_style(style, other)]
        level = [other.baseline for other in alike if abs(other.baseline - style.baseline) < 0.2 * style.em]
        outlined = [other for other in alike if other.outline is not None]
        em = float(np.median([other.em for other in alike]))
        self.last = replace(
            style,
            em=self.last.em if self.last and abs(self.last.em / em - 1) < 0.04 else em,
            baseline=float(np.median(level)),
            fill=_median([other.fill for other in alike]),
            rim=_median([other.rim for other in outlined or alike]),
            outline=float(np.median([other.outline_ems for other in outlined])) if outlined else None,
            stem=float(np.median([other.stem for other in alike])),
            spacing=style.spacing or next((other.spacing for other in alike if other.spacing), None),
        )
        return self.last


def _levels(colour: Colour) -> tuple[float, float]:
    return (0, 1) if colour.range == 2 else (16 / 255, 235 / 255)


def _median(colours: Sequence[Yuv]) -> Yuv:
    y, u, v = np.median(colours, 0).tolist()
    return y, u, v


def _same_style(first: Style, second: Style) -> bool:
    pairs = [(first.fill, second.fill), (first.rim[1:], second.rim[1:])]
    return abs(math.log(first.em / second.em)) < 0.22 and all(np.abs(np.subtract(*pair)).max() < 0.12 for pair in pairs)


class _Paint(NamedTuple):
    """Lengths are in pixels."""

    fill: Yuv
    rim: Yuv
    outline: float | None
    stem: float
    top: float


def measure(kernels: Kernels, picture: Picture, block: Sequence[Shown]) -> Style | None:
    """The style of the block's main line, in the block's place. `None` if its glyphs cannot be made out."""
    boxes, whole = sorted((shown.look.box for shown in block), key=lambda box: box.bottom), picture.box
    tallest = max(box.height for box in boxes)
    large = (shown for shown in block if shown.look.box.height > 0.88 * tallest)
    _, line, main = max(large, key=lambda shown: shown.look.box.width)
    em, around = main.box.height / _BOX_HEIGHT, reduce(or_, boxes)
    if is_vertical(main.box) or not (ink := _paint(kernels, picture, main, line.light, em)):
        return None
    # A thick outline swells the detector's box. Letters that are far lower than it are just small ones.
    if 0.82 * em < (by_letters := (_baseline(main.box) - ink.top) / _TALL_LETTER) < em:
        em = by_letters
    baselines = list(map(_baseline, boxes))
    steps = [step for step in np.diff(baselines).tolist() if step > em]
    hangs, anchor = around.centre_y < 0.4 * whole.height, _anchor(boxes, around, whole)
    x = around.left + anchor * around.width
    x = whole.centre_x if anchor == 0.5 and abs(x - whole.centre_x) < 0.7 * em else x
    style = ink.fill, ink.rim, ink.outline and ink.outline / em, ink.stem / em
    return Style(em, x, anchor, baselines[0 if hangs else -1], hangs, *style, min(steps, default=None))


def _baseline(line: Box) -> float:
    return line.bottom - _BELOW_BASELINE * line.height / _BOX_HEIGHT


def _anchor(boxes: Sequence[Box], around: Box, picture: Box) -> float:
    slack = 0.5 * boxes[0].height
    spreads = {share: np.ptp([box.left + share * box.width for box in boxes]) for share in (0.5, 0.0, 1.0)}
    if len(level := [share for share, spread in spreads.items() if spread < slack]) == 1:
        return level[0]
    left, right = around.left, picture.width - around.right
    if abs(left - right) < 0.07 * picture.width or min(left, right) > 0.15 * picture.width:
        return 0.5
    return 0.0 if left < right else 1.0


def _paint(kernels: Kernels, picture: Picture, look: Look, light: bool, em: float) -> _Paint | None:
    line = look.box._replace(right=min(look.box.right, look.box.left + round(_MEASURED_WIDTH * em)))
    patch = line.grown(0.4 * em, 0.4 * em).aligned(2) & picture.box
    luma, *chroma = (kernels.download(plane) * np.float32(picture.gain) for plane in picture.crop(patch).planes)
    zoom = _MEASURED_EM / em
    luma = cv2.resize(luma, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    strokes = cv2.resize(look.mask.over(patch).view(np.uint8), luma.shape[::-1])
    if not (found := _glyphs(luma, strokes, light)):
        return None
    sign, glyphs = found
    tone = sign * luma
    perimeter = np.count_nonzero(glyphs[1:] ^ glyphs[:-1]) + np.count_nonzero(glyphs[:, 1:] ^ glyphs[:, :-1])
    thickness = 2.5 * int(glyphs.sum()) / max(1, int(perimeter)) / zoom
    # A hairline is smeared over a pixel more than its width, and shows its colour only where strokes meet.
    stem = math.sqrt(max(0, thickness**2 - 1))
    fill = float(np.percentile(tone[glyphs], 75 if thickness > 2.3 else 95))
    distance = cv2.distanceTransform((~glyphs).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    rim, width = _outline(tone, distance, fill)
    own = (line & patch).relative_to(patch).scaled(zoom, zoom)
    top = patch.top + (own.top + int(glyphs[own.slices].any(1).argmax())) / zoom
    if strokes[own.slices].mean() > 0.93 and not width:
        rim, width = min(0, sign), None  # The box behind it goes, so an outline must do its work.
    fill_chroma, rim_chroma = _chroma(chroma, glyphs, distance <= (width or 0) + 0.5, distance < (width or 0) + 3)
    return _Paint((sign * fill, *fill_chroma), (sign * rim, *rim_chroma), width and width / zoom, stem, top)


def _glyphs(luma: np.ndarray, strokes: np.ndarray, seems_light: bool) -> tuple[int, np.ndarray] | None:
    """1 if the glyphs are lighter than what borders them, else -1; and their mask. `strokes` holds the outline too."""
    depth = cv2.distanceTransform(strokes, cv2.DIST_L2, cv2.DIST_MASK_3).clip(0, _MEASURED_EM)
    inner = depth > 1.5
    if inner.sum() < _MEASURED_EM:
        return None
    dark, light = np.percentile(luma[inner], (5, 95))
    if light - dark < _VISIBLE:
        return None
    level = (luma - dark) / (light - dark)
    # Of black in a white outline and white in a black one, the glyphs are what lies deeper.
    deeper = depth[inner & (level < 0.2)].mean() / depth[inner & (level > 0.8)].mean()
    sign = 1 if deeper < (1.2 if seems_light else 0.85) else -1
    level = level if sign > 0 else 1 - level
    count, labels = cv2.connectedComponents((level > 0.5).astype(np.uint8), connectivity=4)
    area, within, pure = (np.bincount(labels[part], minlength=count) for part in (level > 0.5, inner, level > 0.75))
    is_glyph = (within > 0.6 * area) & (pure > 0.1 * area)  # Scenery shows between the strokes too.
    is_glyph[0] = False
    glyphs = is_glyph[labels]
    return sign, glyphs if glyphs.sum() > 0.3 * np.sum(inner & (level > 0.8)) else inner & (level > 0.5)


def _outline(tone: np.ndarray, distance: np.ndarray, fill: float) -> tuple[float, float | None]:
    """Its tone and width, from how the tone runs outwards: down from the fill, then up again to the background."""
    near = distance < _RINGS + 0.5
    rings, tones = np.rint(distance[near]).astype(np.uint8), tone[near]
    found = [values for ring in range(1, _RINGS + 1) if (values := tones[rings == ring]).size]
    if len(found) < _RINGS:
        return float(tones.min()), None
    # The upper part of each ring: a shadow, or dark scenery, lies on some sides only.
    depths, profile = np.array([np.sort(values)[[len(values) // 5, len(values) * 3 // 5]] for values in found]).T
    deepest = int(profile[: _RINGS * 2 // 3].argmin())
    ground = float(np.median(profile[-4:]))
    if ground - profile[deepest] < _VISIBLE:
        could_hide = fill - ground > 0.65
        return float(depths.min()), None if could_hide else 0.0
    rim = float(depths[: deepest + 2].min())
    share = np.clip((ground - profile) / (ground - rim), 0, 1)
    return rim, deepest + 0.5 + float(share[deepest:].sum())


def _chroma(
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
