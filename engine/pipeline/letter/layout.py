"""A cue's text in a style: wrapped, shrunk until it fits, drawn, and placed inside the picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import pairwise
from operator import or_

import cv2
import numpy as np
import uharfbuzz as hb

from unburn.kernels.picture import Box

from .fonts import Fonts
from .shaping import Shaped, for_shaping, runs_from_right, shape
from .style import Style
from .wrapping import wrapped

_WIDEST, _TALLEST = 0.94, 0.26
"""Of the picture. A cue may be taller only by having more rows of its own, and then up to twice that."""
_SHRINK = 0.93
_SMALLEST_FOR_A_WORD = 0.7
"""Text shrinks this far to keep a long word whole."""


@dataclass(frozen=True)
class Lettering:
    box: Box
    """Inside the picture."""
    fill: np.ndarray
    body: np.ndarray
    """How much of each pixel the glyphs cover, from 0 to 255: without their outline, and with it."""


def letter(
    text: str, style: Style, fonts: Fonts, picture: Box, aspect: float, taken: Sequence[Box]
) -> Lettering | None:
    """`aspect` is a pixel's width over its height. The text keeps clear of `taken` where there is room."""
    lines, em = _fitted(for_shaping(text), style, fonts, picture.width * aspect, picture.height)
    while drawn := _drawn(lines, style, em, aspect):
        if drawn.box.width <= picture.width and drawn.box.height <= picture.height:
            return replace(drawn, box=_placed(drawn.box, style, picture, taken))
        if em < 1:
            break
        em *= _SHRINK  # Swashes and stacked marks reach past what was reckoned with.
    return None


def _fitted(text: str, style: Style, fonts: Fonts, width: float, height: int) -> tuple[list[Shaped], float]:
    rows, em = [(row, runs_from_right(row, text)) for row in text.splitlines()], style.em
    tallest = min(max(_TALLEST * height, max(2, len(rows)) * style.pitch_ems * em), 2 * _TALLEST * height)
    longest_word = _WIDEST * width / (em * _SMALLEST_FOR_A_WORD)
    shaped = cache(partial(shape, fonts=fonts, bold=style.bold))

    def lines_of(row: str, from_right: bool, limit: float) -> list[Shaped]:
        parts = wrapped(row, lambda part: shaped(part, from_right).width, limit, longest_word)
        return [shaped(part, from_right) for part in parts]

    while True:
        limit = _WIDEST * width / em - 2 * style.outline_ems
        lines = [line for row in rows for line in lines_of(*row, limit)]
        low_enough = len(lines) * style.pitch_ems * em <= tallest + 1e-6
        if em < 1 or (low_enough and all(line.width <= limit for line in lines)):
            return lines, em
        em *= _SHRINK


def _drawn(lines: Sequence[Shaped], style: Style, em: float, aspect: float) -> Lettering | None:
    radius = style.outline_ems * em
    inks = [ink for line in lines if (ink := _ink(line, style.anchor, em, aspect))]
    if not inks:
        return None
    baselines = [0]
    for (above, _), (below, _) in pairwise(inks):
        baselines.append(baselines[-1] + max(round(style.pitch_ems * em), above.bottom - below.top + 1))
    first = round(style.baseline) - (0 if style.hangs else baselines[-1])
    boxes = [_moved(box, round(style.x), first + down) for (box, _), down in zip(inks, baselines, strict=True)]
    whole = reduce(or_, boxes).grown(math.ceil(radius / aspect), math.ceil(radius))
    fill = np.zeros((whole.height, whole.width), np.uint8)
    for box, (_, cover) in zip(boxes, inks, strict=True):
        fill[box.relative_to(whole).slices] = cover
    return Lettering(whole, fill, _outlined(fill, radius, aspect))


def _ink(line: Shaped, anchor: float, em: float, aspect: float) -> tuple[Box, np.ndarray] | None:
    """The line's coverage, and its box around the anchor's place on the baseline."""
    raster, across = hb.RasterDraw(), em / aspect
    for face, number, x, y in line.glyphs:
        raster.transform = across * face.unit, 0, 0, -em * face.unit, (x - anchor * line.width) * across, -y * em
        raster.draw_glyph(face.font, number)
    image = raster.render()
    left, top, width, height, stride = image.extents
    if not width or not height:
        return None
    return Box(left, top, left + width, top + height), np.frombuffer(image.buffer, np.uint8).reshape(-1, stride)[
        :, :width
    ]


def _outlined(fill: np.ndarray, radius: float, aspect: float) -> np.ndarray:
    """Dilation by a disc with a soft edge, as a few discs of falling strength."""
    if not radius:
        return fill
    reach = math.ceil(radius / min(1, aspect))
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    disc, body = radius + 1 - np.hypot(down, across * aspect), fill
    solid = cv2.convertScaleAbs(fill, alpha=1.25)  # A hairline covers no pixel whole, but its outline does.
    for strength in (1, 0.67, 0.33):
        grown = cv2.dilate(solid, (disc > strength - 0.17).astype(np.uint8))
        body = cv2.max(body, cv2.convertScaleAbs(grown, alpha=strength))
    return body


def _moved(box: Box, x: int, y: int) -> Box:
    return Box(box.left + x, box.top + y, box.right + x, box.bottom + y)


def _placed(box: Box, style: Style, picture: Box, taken: Sequence[Box]) -> Box:
    margin = min(round((1 - _WIDEST) / 2 * picture.width), (picture.width - box.width) // 2)
    margin = min(margin, max(0, round(min(style.x, picture.width - style.x))))
    left = min(max(box.left, margin), picture.width - margin - box.width)
    box = _moved(box, left - box.left, min(max(box.top, 0), picture.height - box.height) - box.top)
    gap = round(0.2 * style.em)
    ups = sorted((other.top - gap - box.bottom for other in taken), reverse=True)
    downs = sorted(other.bottom + gap - box.top for other in taken)
    for shift in (0, *(downs + ups if style.hangs else ups + downs)):
        moved = _moved(box, 0, shift)
        if moved & picture == moved and not any((moved & other).area for other in taken):
            return moved
    return box
